"""The Queue page shows the jobs, the worker, and the end of a job's log."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from graphstore.storage.database import Database
from jobs.queueing import logs, queue, worker
from jobs.queueing.queue import Job
from jobs.wording import time_left
from tui.dialogs import ConfirmDialog
from tui.pages.page import Page
from tui.text import BAD, GOOD, MUTED, WARNING, bar, joined, line, plain, set_title, stacked, word
from tui.widgets.devices import Devices
from tui.widgets.label import Label, Panel
from tui.widgets.table import Row, Table

LOG_SECONDS = 1.0  # a log grows without any change to the database
LONGEST_CELL = 80
NO_JOBS = "No jobs yet. Submit an experiment in Experiments (1)."


class State(NamedTuple):
    jobs: list[Job]
    worker: worker.Status
    paused: bool


def _read(db: Database) -> State:
    """List the open jobs in the order that they will run, and then the others, the newest first."""
    jobs = queue.listing(db)
    waiting = sorted((j for j in jobs if j.state in queue.OPEN), key=lambda j: (j.state != "running", -j.priority))
    ended = [job for job in reversed(jobs) if job.state not in queue.OPEN]
    return State(waiting + ended, worker.status(db), queue.is_paused(db))


def _retry(db: Database, job_id: int) -> None:
    queue.retry(db, job_id)
    worker.start(db)


def _pause_or_resume(db: Database) -> None:
    if not queue.is_paused(db):
        queue.pause(db)
        return
    queue.resume(db)
    if any(job.state in queue.OPEN for job in queue.listing(db)):
        worker.start(db)


def _shift_priority(db: Database, job_id: int, change: int) -> None:
    with db.write():
        queue.set_priority(db, job_id, queue.get(db, job_id).priority + change)


class QueuePage(Page):
    TAB = "queue"
    GUIDE = (
        "The worker is a process of its own: closing this app or losing the connection does not touch it. "
        "Pausing, cancelling and stopping all keep finished runs and checkpoints."
    )
    AUTO_FOCUS = "#jobs"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("o", "open", "Watch the job's sweep", key_display="⏎", show=False),
        Binding("c", "cancel", "Cancel", tooltip="Cancel the job"),
        Binding("r", "retry", "Retry", tooltip="Retry a failed or cancelled job, from its checkpoints"),
        Binding("p", "pause", "Pause", tooltip="Pause the queue, or resume it"),
        Binding("plus,equals_sign", "priority(1)", "Priority", tooltip="Raise the job's priority"),
        Binding("minus", "priority(-1)", "Lower the job's priority", show=False),
        Binding("w", "worker", "Worker", tooltip="Start the worker, or stop it"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.heading, self.devices = Label(classes="line"), Devices(when_idle=True)
        self.table, self.progress, self.tail = Table("jobs"), Label(classes="padded progress"), Label()
        self.panel = Panel("Log", self.tail, id="log")
        self.jobs: dict[str, Job] = {}
        self._tailed: int | None = None

    def body(self) -> ComposeResult:
        yield from (self.heading, self.devices, self.table, self.progress, self.panel)

    def on_mount(self) -> None:
        self.set_interval(LOG_SECONDS, self._follow_log)

    def _follow_log(self) -> None:
        if self.is_current and self.devices.busy:
            self.reload()

    @property
    def job(self) -> Job | None:
        return self.jobs.get(self.table.selected or "")

    async def load(self) -> None:
        state = await self.app.store.call(_read)
        self.jobs = {str(job.id): job for job in state.jobs}
        self.devices.busy = any(job.state == "running" for job in state.jobs)
        self.heading.show(_heading(state))
        header = ["job", "experiment", "state", "priority", "tries", "progress"]
        self.table.show(header + ["submitted (UTC)"] * self.wide, self.jobs, self._cells)
        self.progress.show(self._progress_in_full())
        if not (job := self.job):
            self.tail.show(plain(NO_JOBS, MUTED))
            return
        lines = await self.app.store.call(logs.tail, job.id)
        following, self._tailed = self.panel.is_vertical_scroll_end or self._tailed != job.id, job.id
        set_title(self.panel, f"Log of job {job.id}")
        self.tail.show(stacked(lines) if lines else plain(job.error or "Nothing yet.", MUTED))
        if following:
            self.panel.scroll_end(animate=False)

    def _progress_in_full(self) -> Text:
        """Say in full what the table has no room for: what running jobs do, and a long cause or wait if selected."""
        cut = self.table.virtual_size.width > self.size.width
        shown = [
            job
            for job in self.jobs.values()
            if job.state == "running" or (job is self.job and (cut or _detail(job).cell_len > LONGEST_CELL))
        ]
        return stacked(line(f"Job {job.id}: ", "bold") + _detail(job) for job in shown if _detail(job))

    def _cells(self, job: Job) -> Row:
        running = job.state == "running"
        progress = bar(job.fraction, 20 if self.wide else 5) + f" {job.fraction:.0%}" if running else _detail(job)
        progress.truncate(LONGEST_CELL, overflow="ellipsis")
        submitted = line(job.submitted_at.replace("T", " ")[:16], MUTED)
        cells: Row = [str(job.id), job.experiment, word(job.state), str(job.priority), str(job.attempts), progress]
        return [*cells, submitted] if self.wide else cells

    def on_table_moved(self) -> None:
        self.reload()

    async def on_table_chosen(self) -> None:
        await self.action_open()

    def _do(self, work: Callable[..., Any], *arguments: int) -> None:
        self.app.run_in_background(self.app.store.call(work, *arguments))

    async def action_open(self) -> None:
        if self.job:
            await self.app.action_go("sweep", self.job.experiment)

    def action_cancel(self) -> None:
        if job := self.job:
            if job.state not in queue.OPEN:
                self.app.show_message(f"Job {job.id} is {job.state}, so there is nothing to cancel.", "warning")
                return
            loss = "Steps since its last checkpoint are lost. Finished runs are kept, and r retries the rest."
            question = ConfirmDialog(f"Cancel job {job.id} ({job.experiment})?", loss)
            self.app.push_screen(question, lambda sure: self._do(queue.cancel, job.id) if sure else None)

    def action_retry(self) -> None:
        if self.job:
            self._do(_retry, self.job.id)

    def action_pause(self) -> None:
        self._do(_pause_or_resume)

    def action_priority(self, change: int) -> None:
        if self.job:
            self._do(_shift_priority, self.job.id, change)

    def action_worker(self) -> None:
        async def start_or_stop() -> None:
            question = ConfirmDialog(
                "Stop the worker?", "Running jobs checkpoint and wait until a worker is started again."
            )
            if not await self.app.store.call(worker.is_running):
                await self.app.store.call(worker.start)
            elif await self.app.ask(question):
                await self.app.store.call(worker.stop)

        self.app.run_in_background(start_or_stop())


def _detail(job: Job) -> Text:
    if job.state == "failed":
        return line(job.cause, BAD)
    return joined([time_left(job.seconds_left), line(job.activity or "", MUTED)])


def _heading(state: State) -> Text:
    status, paused = state.worker, line("The queue is paused: p resumes it", WARNING) if state.paused else ""
    if not status.running:
        return joined([line("No worker is running: w starts one", WARNING), paused])
    where = line(f"process {status.pid}" + f" on {status.devices}" * bool(status.devices), MUTED)
    return joined([line("Worker running", GOOD), paused, line(status.obstacle or "", WARNING), where])

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from graphstore.errors import InputError, suggestion
from graphstore.storage.database import Database
from jobs.ledger import experiments, registration
from jobs.queueing import logs as job_logs
from jobs.queueing import notifications, queue, worker
from jobs.reports import hypotheses, summaries
from jobs.wording import time_left
from kernel.analysis.words import is_clean_support
from kernel.specs import specfiles
from kg import output
from kg.options import Data, Db, JobId, Json, Profile, SpecNames, complete_job, database
from kg.waiting import doing, follow_all

app = typer.Typer(help="Queue experiments and follow them.")

JobIds = Annotated[list[int], typer.Argument(metavar="JOB...", help="Job ids.", autocompletion=complete_job)]
Require = Annotated[
    list[str] | None,
    typer.Option(metavar="H", help="Wait, and exit with 3 unless this hypothesis is cleanly supported."),
]
Notify = Annotated[
    str | None,
    typer.Option(
        metavar="CMD",
        help="Run this shell command when each job ends. It gets KG_JOB, KG_EXPERIMENT, KG_STATE, KG_CAUSE,"
        " KG_VERDICTS and KG_DB in its environment.",
    ),
]
Timeout = Annotated[
    float | None, typer.Option(min=0, metavar="SECONDS", help="Stop waiting, and exit with 124. The work goes on.")
]


@app.command()
def submit(
    specs: SpecNames,
    wait: Annotated[bool, typer.Option("--wait", help="Return when the work has ended.")] = False,
    require: Require = None,
    priority: Annotated[int | None, typer.Option(metavar="N", help="Higher goes first. The default is 0.")] = None,
    timeout: Timeout = None,
    notify: Notify = None,
    profile: Profile = None,
    data: Data = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Register and queue experiments, start a worker if none is running, and print the job ids."""
    if notify is not None:
        notifications.check(notify)
    # A mistyped name, or a registered id given in the wrong folder, must not leave a new database behind.
    create = all(Path(spec).is_file() or spec in specfiles.builtin() for spec in specs)
    with database(db, create=create) as store:
        ids = [registration.register_named(store, spec, profile, data).id for spec in specs]
        required = _required(store, ids, require)
        for experiment in ids:  # so that none is queued if one is refused
            queue.check_can_run(store, experiment)
        jobs = [queue.submit(store, experiment, priority, notify) for experiment in ids]
        try:
            _see_to_a_worker(store, jobs)
        finally:  # they are accepted, whatever became of the worker
            job_ids = [job.id for job in jobs]
            output.show_json(job_ids) if as_json else output.show("\n".join(map(str, job_ids)))
        for job in {job.id: job for job in jobs}.values():
            if job.state == "done":
                output.say(f"{job.experiment} is done already, as job {job.id}. See `kg exp show {job.experiment}`.")
            for notice in registration.newer(store, experiments.get(store, job.experiment)):
                output.say(notice)
        if wait or require or timeout is not None:
            _wait(store, job_ids, required, timeout)


def _see_to_a_worker(store: Database, jobs: Sequence[queue.Job]) -> None:
    if any(job.state in queue.OPEN for job in jobs):
        worker.start(store)
        if queue.is_paused(store):
            output.say("The queue is paused, so nothing starts until `kg jobs resume`.")


def _required(store: Database, ids: Sequence[str], names: list[str] | None) -> list[tuple[str, str]]:
    """Return each hypothesis with every experiment that states it. A mistyped one is refused before any work."""
    registered = [experiments.get(store, id_) for id_ in dict.fromkeys(ids)]
    stated = [(each.id, name) for each in registered if not each.pilot for name in each.spec["hypotheses"]]
    known = {name for _, name in stated}
    for name in names or ():
        if name not in known:
            raise InputError(
                f"--require: {', '.join(ids)} has no hypothesis {name!r} to decide. {suggestion(name, known)}"
            )
    return [(id_, name) for id_, name in stated if name in (names or ())]


def _wait(store: Database, job_ids: Sequence[int], required: list[tuple[str, str]], timeout: float | None) -> None:
    if any(job.state != "done" for job in follow_all(store, list(dict.fromkeys(job_ids)), timeout)):
        raise typer.Exit(1)
    outcomes = {(id_, name): summaries.show(store, id_)["hypotheses"][name] for id_, name in required}
    for (id_, name), outcome in outcomes.items():
        output.say(f"{id_}: {name} is {outcome['headline']}: {hypotheses.claim(outcome)}")
    if not all(is_clean_support(outcome["verdict"], outcome["caveat"]) for outcome in outcomes.values()):
        raise typer.Exit(3)


@app.command("list")
def list_(db: Db = None, as_json: Json = False) -> None:
    """List the jobs."""
    with database(db) as store:
        jobs = queue.listing(store)
    if as_json:
        output.show_json([job._asdict() for job in jobs])
        return
    output.show_table(
        ["job", "experiment", "state", "priority", "attempts", "progress"],
        ([job.id, job.experiment, job.state, job.priority, job.attempts, _progress(job)] for job in jobs),
    )


def _progress(job: queue.Job) -> str:
    if job.state == "running":
        return ", ".join(filter(None, [f"{job.fraction:.0%} {doing(job)}", time_left(job.seconds_left)]))
    return job.cause[:100] if job.state == "failed" else doing(job) if job.activity else ""


@app.command()
def show(job: JobId, db: Db = None, as_json: Json = False) -> None:
    """Show a job: its progress, and the traceback of its last failure."""
    with database(db) as store:
        found, log = queue.get(store, job), job_logs.path(store, job)
        runs = summaries.show(store, found.experiment)["arms"]
    states = [run["state"] for name, arm in runs.items() if ":" not in name for run in arm["runs"]]
    counts = {state: states.count(state) for state in dict.fromkeys(states)}
    if as_json:
        output.show_json(found._asdict() | {"runs": counts, "log": str(log)})
        return
    output.show(f"Job {found.id} ({found.experiment}): {found.state}")
    for label, value in {
        "progress": found.state in queue.OPEN and _progress(found),
        "runs": ", ".join(f"{count} {state}" for state, count in counts.items()),
        "priority": str(found.priority),
        "attempts": str(found.attempts),
        "submitted": found.submitted_at,
        "started": found.started_at,
        "finished": found.finished_at,
        "log": log,
    }.items():
        if value:
            output.show(f"{label:<11}{value}")
    if found.error:
        output.show(f"\n{'' if found.state == 'failed' else 'An earlier attempt failed. '}{found.error}")


@app.command()
def logs(
    job: JobId,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the job ends.")] = False,
    db: Db = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list of the lines.")] = False,
) -> None:
    """Print what the worker and the trainers said of a job."""
    if follow and as_json:
        raise InputError("--json prints one whole list, so it cannot follow. Leave out one of them.")
    with database(db) as store:
        log, offset, said = None, 0, None
        while True:
            now = queue.get(store, job)
            if log != (log := job_logs.path(store, job)):
                offset = 0
            lines, offset = job_logs.read(log, offset)
            if as_json:
                output.show_json(lines)
            elif lines:
                output.show("\n".join(lines))
            if now.state == "queued" and now.activity and said != (said := now.activity):
                output.say(f"Job {job}: {doing(now)}.")
            if now.state not in queue.OPEN or not follow:
                return
            time.sleep(0.2)
            store.check_in_place()


@app.command()
def wait(jobs: JobIds, timeout: Timeout = None, require: Require = None, db: Db = None) -> None:
    """Follow jobs until they end. Exits with 1 if any failed or was cancelled."""
    with database(db) as store:
        _wait(store, jobs, _required(store, [queue.get(store, job).experiment for job in jobs], require), timeout)


@app.command()
def cancel(jobs: JobIds, db: Db = None) -> None:
    """End jobs and free their devices. Finished runs and checkpoints are kept."""
    with database(db) as store:
        for job in jobs:
            cancelled = queue.cancel(store, job)
            output.say(f"Job {job} ({cancelled.experiment}) is cancelled. `kg jobs retry {job}` resumes it.")
        notifications.start(store)


@app.command()
def retry(jobs: JobIds, db: Db = None) -> None:
    """Queue failed or cancelled jobs again. They resume from their checkpoints."""
    with database(db) as store:
        for job in jobs:
            queued = queue.retry(store, job)
            output.say(f"Job {queued.id} ({queued.experiment}) is queued again.")
            _see_to_a_worker(store, [queued])


@app.command(context_settings={"ignore_unknown_options": True})  # so that -1 is a number
def priority(job: JobId, value: Annotated[int, typer.Argument(metavar="N")], db: Db = None) -> None:
    """Set a job's priority. Higher goes first, but a running job is not interrupted."""
    with database(db) as store:
        queue.set_priority(store, job, value)
    output.say(f"Job {job} has priority {value}.")


@app.command()
def pause(db: Db = None) -> None:
    """Checkpoint the running jobs, free the devices, and start nothing until `resume`."""
    with database(db) as store:
        queue.pause(store)
    output.say("The queue is paused. `kg jobs resume` takes the work up where it stopped.")


@app.command()
def resume(db: Db = None) -> None:
    """Let the queue run again, and start a worker if there is work and none is running."""
    with database(db) as store:
        queue.resume(store)
        _see_to_a_worker(store, queue.listing(store))
    output.say("The queue is running.")

import subprocess
import sys

from jobs.queueing import claims, logs, queue, worker
from kernel.failures import Failed
from tests import scripted


async def test_jobs_are_reordered_paused_cancelled_and_retried(db, opened):
    for name in ("first", "second"):
        queue.submit(db, scripted.register(db, id=name).id)
    async with opened() as user:
        await user.press("4")
        await user.sees("No worker is running", "1 first queued 0 0 waiting for a worker", "CPU")
        await user.press("down", "plus")
        await user.sees("2 second queued 1 0 waiting for a worker\n1 first")
        await user.press("minus")
        await user.sees("1 first queued 0 0 waiting for a worker\n2 second")
        await user.press("p")
        await user.sees("The queue is paused")
        await user.press("c", "n", "r")
        await user.sees("Job 2 is queued")
        await user.press("c", "y")
        await user.sees("2 second cancelled", "Cancelled.")
        await user.press("r")
        await user.sees("2 second queued", "Queued again.", "Worker running")
        await user.press("w")
        await user.sees("Stop the worker?")
        await user.press("y")
        await user.sees("No worker is running")
        await user.press("w")
        await user.sees("Worker running")
        for job in (1, 2):
            queue.cancel(db, job)
        await user.press("p")
        await user.sees("Worker running", but_not=["is paused"])
        await user.press("enter")
        await user.sees("second · cancelled")
    assert worker.is_running(db)


async def test_the_log_is_followed_as_text_and_a_failure_is_announced(db, running, opened):
    async with opened() as user:
        await user.press("4")
        await user.sees("1 live running", "25%")
        logs.write(logs.path(db, 1), "\n".join(map(str, range(60))) + "\n[red]\x1b[2Jthe last line")
        await user.sees(r"[red]\x1b[2Jthe last line")
        [number] = db.column("SELECT claim FROM jobs")
        claims.Claim(db, queue.get(db, 1), number, None).fail(Failed("Out of cheese"), for_good=True)
        await user.sees("1 live failed 0 1 Out of cheese", "live failed. Its log")


async def test_a_job_whose_process_dies_stops_showing_as_running(db, opened):
    queue.add(db, scripted.register(db).id)
    claim = claims.take(db, 1)
    with claim.lock:
        holder = subprocess.Popen(
            [sys.executable, "-c", "input()"], stdin=subprocess.PIPE, pass_fds=[claim.lock.fileno()]
        )
    async with opened() as user:
        with holder:
            await user.sees("tiny running")
            holder.kill()
        await user.sees("tiny queued", "no worker")

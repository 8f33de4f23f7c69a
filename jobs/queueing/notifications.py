"""This module runs a user's command when a job ends, for `kg jobs submit --notify`.

The command never enters the database, which other people may write. It is kept in a private file in its giver's home,
and the database holds only the file's random name. A small detached process for each user and database waits for the
jobs and runs the commands, so they run as the user who gave them, whoever's worker does the job.
"""

import json
import os
import re
import sqlite3
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import platformdirs

from graphstore.errors import InputError
from graphstore.storage import locks, sharing
from graphstore.storage.database import Database
from jobs.database import connect
from jobs.queueing import logs
from jobs.wording import printable
from kernel.analysis import words

if TYPE_CHECKING:
    from subprocess import Popen

POLL_SECONDS = 0.1
RETRY_SECONDS = 1.0
WAIT_SECONDS = 10  # Whoever waits for a job waits this much longer, at most, for its commands to end.
LONGEST_CAUSE = 2000


class Request(NamedTuple):
    token: str
    job: int
    state: str  # It is waiting, running or sent.
    job_state: str
    command: str
    folder: str


def check(command: str) -> None:
    if not command.strip() or "\0" in command:
        raise InputError("--notify needs a shell command, such as 'notify-send \"$KG_EXPERIMENT is $KG_STATE\"'.")


def request(db: Database, job_id: int, command: str) -> None:
    """Have the command run each time that the job ends, or at once if it has ended. Call `start` next."""
    check(command)
    with db.write() as sql:
        if any((each.job, each.command) == (job_id, command) for each in _own_requests(db)):
            return
        [experiment] = db.column("SELECT experiment FROM jobs WHERE id = ?", [job_id])
        token = os.urandom(16).hex()
        _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        (_folder() / token).write_text(json.dumps([job_id, experiment, command, str(Path.cwd())]), encoding="utf-8")
        sql.execute("INSERT INTO notifications (token, job) VALUES (?, ?)", [token, job_id])


def start(db: Database) -> None:
    """Start the process that runs this user's commands, if any of them waits and it is not running."""
    if not _any_waits(db) or not (lock := locks.take(_lock_path(db))):
        return
    import subprocess

    with lock, sharing.append_to(db.beside("worker.log")) as log:  # The process inherits the lock.
        subprocess.Popen(
            [sys.executable, "-P", "-m", "jobs.queueing.notifications", str(db.path), str(lock.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )


def wait(db: Database, job_id: int) -> None:
    """Give an ended job's commands a moment to finish, so that a script finds what they have done."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline and locks.is_held(_lock_path(db)):
        if not any(each.job == job_id and _has_ended(each) and each.state != "sent" for each in _own_requests(db)):
            return
        time.sleep(POLL_SECONDS / 2)


def _folder() -> Path:
    return platformdirs.user_state_path("kg") / "notify"


def _lock_path(db: Database) -> Path:
    return db.beside(f"notify-{os.geteuid()}.lock")


def _has_ended(each: Request) -> bool:
    return each.job_state not in ("queued", "running")


def _own_requests(db: Database) -> list[Request]:
    """Return the requests that this user made on this machine, for these very jobs."""
    found = []
    for token, job_id, state, job_state, experiment in db.rows(
        "SELECT token, job, notifications.state, jobs.state, experiment FROM notifications JOIN jobs ON id = job"
    ):
        try:
            text = (_folder() / token).read_bytes() if re.fullmatch("[0-9a-f]{32}", str(token)) else b""
            *given_for, command, folder = json.loads(text)
        except OSError, ValueError:
            continue
        if given_for == [job_id, experiment]:
            found.append(Request(token, job_id, state, job_state, command, folder))
    return found


def _facts(db: Database, job_id: int) -> dict[str, str]:
    [[experiment, state, error]] = db.rows("SELECT experiment, state, error FROM jobs WHERE id = ?", [job_id])
    verdicts = db.rows("SELECT hypothesis, verdict, caveat FROM verdicts WHERE experiment = ? ORDER BY 1", [experiment])
    cause = (error or "").partition("\n")[0] if state == "failed" else ""
    return {
        "KG_JOB": str(job_id),
        "KG_EXPERIMENT": experiment,
        "KG_STATE": state,
        "KG_CAUSE": printable(cause[:LONGEST_CAUSE]),
        "KG_VERDICTS": json.dumps({name: words.label(verdict, caveat) for name, verdict, caveat in verdicts}),
        "KG_DB": str(db.path),
    }


def _launch(db: Database, each: Request) -> Popen[bytes]:
    import subprocess

    with db.write() as sql:
        sql.execute("UPDATE notifications SET state = 'running' WHERE token = ?", [each.token])
        log, facts = logs.path_to_write(db, each.job), _facts(db, each.job)
    with sharing.append_to(log) as output:
        return subprocess.Popen(
            each.command,
            shell=True,
            cwd=each.folder if Path(each.folder).is_dir() else db.path.parent,
            env=os.environb | {name.encode(): value.encode() for name, value in facts.items()},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )


def _record_end(db: Database, each: Request, code: int) -> None:
    with db.write() as sql:
        sql.execute("UPDATE notifications SET state = 'sent' WHERE token = ? AND state = 'running'", [each.token])
        if code:
            logs.write(logs.path_to_write(db, each.job), f"The --notify command exited with status {code}.")
    if each.job_state == "done":  # A job that failed or was cancelled can be retried, and then ends again.
        (_folder() / each.token).unlink(missing_ok=True)


def _any_waits(db: Database) -> bool:
    return any(each.state == "waiting" for each in _own_requests(db))


def serve(db: Database, lock: int) -> None:
    """Run each of this user's commands when its job ends, until none waits. `lock` is the inherited descriptor."""
    running: dict[Request, Popen[bytes]] = {}
    seen = None
    while db.path.exists():
        try:
            for each, process in list(running.items()):
                if (code := process.poll()) is not None:
                    _record_end(db, each, code)
                    del running[each]
            if seen != (seen := db.revision()):
                due = [each for each in _own_requests(db) if each.state == "waiting" and _has_ended(each)]
                for each in due:
                    running[each] = _launch(db, each)
                if not running and not _any_waits(db):
                    with db.write():  # A new request now comes either before this look, or after the lock is free.
                        if not _any_waits(db):
                            os.close(lock)
                            return
        except OSError, sqlite3.OperationalError, InputError:  # The disk may be full, or the file being restored.
            seen = None
            time.sleep(RETRY_SECONDS)
        finally:
            db.close()
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    serve(connect(Path(sys.argv[1])), int(sys.argv[2]))

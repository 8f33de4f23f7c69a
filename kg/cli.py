"""The `kg` command. Data goes to stdout and progress to stderr.

Exit codes: 0 done, 1 the work failed, 2 bad usage or input, 3 a required hypothesis was not supported.
A wait that times out gives 124, and Ctrl-C 130.
"""

import io
import os
import sqlite3
import sys
from traceback import format_exception

import typer

from graphstore import gc
from graphstore.errors import InputError
from graphstore.storage.database import is_full_disk
from jobs.queueing.worker import WorkerError
from kernel import consent
from kernel.failures import ExternalError
from kg import options
from kg.commands import ask, backbone, db, demo, doctor, exp, graph, jobs, trust, worker
from kg.output import say

app = typer.Typer(
    help="Does a knowledge graph do real work inside a language model? Start with `kg demo`.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(options.before_any_command)
for command in (demo.demo, doctor.doctor, ask.ask):
    app.command()(command)
groups = {"graph": graph, "exp": exp, "jobs": jobs, "worker": worker, "backbone": backbone, "db": db, "trust": trust}
for name, group in groups.items():
    app.add_typer(group.app, name=name, no_args_is_help=True)


def main() -> None:
    gc.collect_seldom()
    _prepare_streams()
    consent.ask = trust.ask if sys.stdin.isatty() and sys.stderr.isatty() else None
    try:
        try:
            app(prog_name="kg")
        finally:
            sys.stdout.flush()  # so that a closed pipe or a full disk is met here, and not as Python exits
    except (InputError, WorkerError) as error:
        say(f"kg: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except ExternalError as error:
        say(f"{''.join(format_exception(error.__cause__)) if error.__cause__ else ''}kg: {error}")
        sys.exit(1)
    except UnicodeEncodeError as error:
        say(f"kg: {error.object[:200]!r} is not valid text in this locale. Use a UTF-8 one, such as LC_ALL=C.UTF-8.")
        sys.exit(2)
    except (OSError, sqlite3.DatabaseError) as error:
        if (message := _plumbing(error)) is None:
            raise
        if not isinstance(error, BrokenPipeError):  # whoever was reading has had enough
            say(f"kg: {message}")
        _drop_unwritable_output()
        sys.exit(1)


def _prepare_streams() -> None:
    """Give a closed stream somewhere to go, and write UTF-8, which can say any name in a graph, in every locale."""
    for name, mode in {"stdin": "r", "stdout": "w", "stderr": "w"}.items():
        if getattr(sys, name) is None:  # The file takes the closed descriptor's number, so that no other file does.
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
        if mode == "w" and isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _plumbing(error: OSError | sqlite3.DatabaseError) -> str | None:
    """Return what went wrong around the program, or None for a fault in it, which keeps its traceback."""
    where = f" ({error.filename})" if isinstance(error, OSError) and error.filename else ""
    if is_full_disk(error):
        return f"The disk is full{where}. Nothing recorded is lost. Make room, and run the command again."
    if isinstance(error, OSError):
        return f"{error.strerror or error}{where}."
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
            return (
                "The database cannot be written. Check the permissions of its folder, and of each file named like it."
            )
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return "The database is damaged. `kg db check` says where; restore a backup."
        case sqlite3.SQLITE_BUSY:
            return "Another program has held the database for a minute. Close it, and run the command again."
        case sqlite3.SQLITE_IOERR:
            return "The database's disk gave an I/O error. Try `kg doctor`."
    return None


def _drop_unwritable_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

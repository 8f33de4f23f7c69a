"""The `kgtui` command finds the database, or asks which to use, and opens the app on it."""

import argparse
import os
import sys
from pathlib import Path

from graphstore.errors import InputError
from graphstore.storage.database import locate, recent, remember
from jobs.database import connect
from jobs.wording import printable


def main() -> None:
    parser = argparse.ArgumentParser(prog="kgtui", description="Run experiments, watch them and explore the graph.")
    parser.add_argument(
        "--db", type=Path, metavar="FILE", help="The database. Default: $KG_DB, else the nearest experiments.sqlite."
    )
    try:
        sys.exit(_run(parser.parse_args().db))
    except InputError as error:
        print(printable(f"kgtui: {error}"), file=sys.stderr)
        sys.exit(2)


def _run(given: Path | None) -> int:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise InputError("It needs a terminal. Over SSH, use `ssh -t`; in a script, use `kg` with --json.")
    path: Path | None = locate(given)
    if path and not (path.exists() or given or os.environ.get("KG_DB")):
        from tui.welcome import Welcome

        path = Welcome(recent()).run()
    if path is None:
        return 0
    with connect(path) as db:
        remember(db.path)
        from tui.app import KgTui

        app = KgTui(db)
        app.run()
    return app.return_code or 0

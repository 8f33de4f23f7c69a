"""This draws the README's screenshot from a real sweep: the quickstart's, or else the newest that has curves.

    python -m benchmarks.screenshot [DB] [--experiment ID] [--out docs/kgtui.svg]

Of the database's path, the app shows only the file's name.
"""

import argparse
import asyncio
import os
import re
import sys
from pathlib import Path

from graphstore.errors import InputError
from graphstore.storage.database import Database, locate
from jobs.database import connect
from jobs.demo import QUICKSTART
from jobs.ledger import experiments
from tui.app import KgTui

SIZE = (140, 36)
OUT = Path(__file__).parents[1] / "docs" / "kgtui.svg"


def with_curves(db: Database) -> str:
    found = db.column(
        "SELECT experiment FROM runs WHERE EXISTS (SELECT 1 FROM metrics WHERE run = runs.id)"
        " ORDER BY experiment != ?, id DESC LIMIT 1",
        [QUICKSTART],
    )
    if not found:
        raise InputError(f"{db.path.name} has no curves yet. Run `kg demo` first.")
    return str(found[0])


async def screenshot(db: Database, experiment: str) -> str:
    app = KgTui(db)
    async with app.run_test(size=SIZE) as pilot, asyncio.timeout(60):
        await app.action_go("sweep", experiment)
        while app.page.loading_now or not app.page.charts.strips or not app.status:
            await pilot.pause(0.1)
        await pilot.pause(0.5)
        svg = app.export_screenshot(simplify=True)
    return re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # they fetch fonts from another site


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("db", nargs="?", type=Path, help="default: as for kg")
    parser.add_argument("--experiment", metavar="ID")
    parser.add_argument("--out", type=Path, default=OUT)
    arguments = parser.parse_args()
    os.environ.pop("NO_COLOR", None)
    try:
        with connect(locate(arguments.db)) as db:
            experiment = experiments.get(db, arguments.experiment or with_curves(db)).id
            arguments.out.write_text(asyncio.run(screenshot(db, experiment)), encoding="utf-8")
    except InputError as error:
        sys.exit(str(error))
    print(arguments.out)


if __name__ == "__main__":
    main()

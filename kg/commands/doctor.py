from typing import TYPE_CHECKING, Annotated

import typer

from graphstore.storage.maintenance import Check
from kg import output
from kg.commands.db import report, show_checks
from kg.options import Db, Json, database_path

if TYPE_CHECKING:
    from kernel.selftest.findings import Finding

Deep = Annotated[
    bool, typer.Option("--deep", help="Also check and time each accelerated path against the plain one on this device.")
]
OUTCOMES = {True: "ok", False: "FAIL", None: "not run"}
ROW = "{:<7}  {:<18}  {:<9}  {}"
FIGURES = "{:>7}  {:>7}  {:>9}  {:>9}  {:>8}"


def doctor(deep: Deep = False, db: Db = None, as_json: Json = False) -> None:
    """Check the device against the torch build, the disks, the database and the worker. Exits with 1 on a fault."""
    from jobs.doctor import examine

    (_report_deeply if deep else report)(examine(database_path(db)), as_json)


def _report_deeply(checks: list[Check], as_json: bool) -> None:
    try:
        from kernel.selftest import findings
        from kernel.training.hardware import name_of
    except Exception as error:  # a missing shared library raises any of several kinds
        report([*checks, Check("engine", False, f"It cannot be loaded, so no path was checked: {error}")], as_json)
        return
    device, found = findings.device_to_check(), []
    if not as_json:
        show_checks(checks)
        output.show(f"\nEach accelerated path against the plain one, with random weights, on {name_of(device)}:\n")
        output.show(
            ROW.format("", "path", "precision", FIGURES.format("error", "allowed", "ms", "plain ms", "speed-up"))
        )
    for finding in findings.on(device):
        found.append(finding)
        if not as_json:
            output.show(_row(finding))
    outcomes = [each.passed for each in found]
    if as_json:
        paths = [each._asdict() | {"device": name_of(device)} for each in found]
        output.show_json([*(each._asdict() for each in checks), *paths])
    else:
        output.show(f"\n{outcomes.count(True)} passed, {outcomes.count(False)} failed, {outcomes.count(None)} not run.")
        if False in outcomes:
            output.show("Results from this device may be wrong. Try the build of torch that docs/install.md names.")
    if False in outcomes or not all(each.passed for each in checks):
        raise typer.Exit(1)


def _row(finding: Finding) -> str:
    text, ours, plain = finding.detail, finding.seconds, finding.plain_seconds
    if ours and plain:
        errors = (f"{each:.1e}" if each else "0" for each in (finding.error, finding.tolerance))
        text = FIGURES.format(*errors, f"{1000 * ours:,.1f}", f"{1000 * plain:,.1f}", f"{plain / ours:.1f}×")
    return ROW.format(OUTCOMES[finding.passed], finding.check, finding.precision, text)

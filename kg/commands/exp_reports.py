"""These `kg exp` commands compare, report, export and verify."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from graphstore.errors import InputError
from jobs.reports import comparisons, cross_table
from jobs.wording import counted, listed
from kg import output, results
from kg.options import Db, ExperimentId, ExperimentIds, Json, database

app = typer.Typer()


@app.command()
def diff(
    first: Annotated[str, typer.Argument(metavar="A")],
    second: Annotated[str, typer.Argument(metavar="B")],
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Compare two experiments' specs and results."""
    with database(db) as store:
        found = comparisons.compare(store, first, second)
    (output.show_json if as_json else results.show_comparison)(found)


@app.command()
def table(
    experiments: ExperimentIds,
    by: Annotated[cross_table.Axis | None, typer.Option(help="What the columns are. Default: what was varied.")] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the one that their hypotheses compare arms by.")
    ] = None,
    arms: Annotated[
        list[str] | None, typer.Option("--arm", metavar="ARM", help="Show only this arm or probe. Repeat for more.")
    ] = None,
    format_: Annotated[
        Literal["text", "json", "csv", "latex", "pdf"] | None,
        typer.Option("--format", help="Default: by the file's name, else text. A PDF is a plot."),
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="Default: stdout.")] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Put many experiments in one table or plot: arms by graph, model or training size."""
    from jobs.reports import exports

    if as_json and format_ not in (None, "json"):
        raise InputError(f"--json and --format {format_} ask for two formats. Choose one.")
    format_ = "json" if as_json else format_
    with database(db) as store:
        found = cross_table.build(store, experiments, by, metric, arms or ())
        if out:
            output.show(exports.save_cross_table(store, found, out, format_))
        else:
            _refuse_pdf_in_terminal(format_)
            sys.stdout.buffer.write(exports.of_cross_table(found, format_ or "text", output.paragraph_width()))


def _refuse_pdf_in_terminal(format_: str | None) -> None:
    if format_ == "pdf" and sys.stdout.isatty():
        raise InputError("A PDF needs a file. Add --out FILE.pdf.")


@app.command()
def report(
    experiment: ExperimentId,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="Default: stdout.")] = None,
    format_: Annotated[
        Literal["markdown", "html"] | None, typer.Option("--format", help="Default: by the file's name, else markdown.")
    ] = None,
    db: Db = None,
) -> None:
    """Write an experiment up, as Markdown or one HTML file."""
    suffix = out.suffix.lower() if out else ".md"
    if not format_ and suffix not in (".md", ".markdown", ".html", ".htm"):
        raise InputError(f"End {out} in .md or .html, or give --format.")
    with database(db) as store:
        from jobs.reports import exports, report

        text = report.write(store, experiment, format_ or ("html" if suffix.startswith(".htm") else "markdown"))
        if out:
            output.show(exports.save(store, out, [text.encode()]))
        else:
            sys.stdout.buffer.write(text.encode())


@app.command()
def export(
    experiment: ExperimentId,
    what: Annotated[
        str | None,
        typer.Option(
            metavar="PART",
            help="metrics (the default), runs, scores, curves, verdicts, tripwires, sweeps (PDF), weights.",
        ),
    ] = None,
    format_: Annotated[
        Literal["csv", "jsonl", "latex", "pdf"] | None,
        typer.Option("--format", help="Default: by the file's name, else csv."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="PATH", help="A file, or a folder for every part.")
    ] = None,
    arm: Annotated[
        str | None, typer.Option("--arm", metavar="ARM", help="Whose weights. Default: the first hypothesis's arm.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Whose weights. Default: the experiment's first.")] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Export tidy CSV or JSON Lines, LaTeX tables, PDF figures, or one run's weights.

    With --out FOLDER, it writes all that a paper needs. Weights go in a folder of their own, for `kg.attach`.
    """
    from jobs.reports import exports
    from jobs.sharing import run_folders

    if what == "weights":
        if format_:
            raise InputError("Weights are written as safetensors and JSON, so they take no --format.")
        with database(db) as store:
            files = list(map(str, run_folders.export(store, experiment, out, arm, seed)))
        output.say(run_folders.CONTENTS)
        output.show_json(files) if as_json else output.show("\n".join(files))
        return
    if arm is not None or seed is not None:
        raise InputError("--arm and --seed choose a run for --what weights. Every other part has all the runs.")
    named = {suffix: name for name, suffix in exports.SUFFIXES.items()}.get(out.suffix.lower()) if out else None
    with database(db) as store:
        if as_json:
            if out or format_:
                raise InputError("--json prints one array. For a file, use --format jsonl in its place.")
            output.show_json(list(exports.tidy(store, experiment, what or "metrics")))
        elif out is None:
            _refuse_pdf_in_terminal(format_)
            sys.stdout.buffer.writelines(exports.content(store, experiment, format_ or "csv", what))
        elif out.is_dir() or not out.suffix:
            output.show("\n".join(map(str, exports.to_folder(store, experiment, out, format_, what))))
        elif chosen := format_ or named:
            output.show(exports.save(store, out, exports.content(store, experiment, chosen, what)))
        else:
            raise InputError(f"End {out} in {', '.join(exports.SUFFIXES.values())}, or give --format.")


@app.command()
def verify(
    head: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="A head hash published earlier, which must still be on the chain."),
    ] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Check the hash chain and recompute every verdict.

    It prints the head hash, which can be published.
    """
    with database(db) as store:
        from jobs.ledger import verification

        found = verification.verify(store, head)
    if missing := found["missing_triggers"]:
        output.say(f"Warning: triggers that guard the ledger have been dropped: {listed(missing)}.")
    if as_json:
        output.show_json(found)
    elif found["ok"]:
        records, verdicts = counted(found["records"], "record"), counted(found["verdicts"], "verdict")
        output.show(f"The chain holds: {records} intact, and {verdicts} recomputed from the scores.")
        output.show(f"Head: {found['head'] or '(the ledger is empty)'}")
    else:
        for problem in found["problems"]:
            output.show(f"FAILED {problem['record']}: {problem['detail']}.")
    for each in found["unchecked"]:
        output.say(f"Not checked: {each['record']}: {each['detail']}")
    if not found["ok"] or found["unchecked"]:
        raise typer.Exit(2 if found["ok"] else 1)


@app.command()
def audit(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="From `kg exp export evidence-toy --out FOLDER`.")],
    as_json: Json = False,
) -> None:
    """Replay the evidence toy's export with independent code, and show a question lost to a missing bridge."""
    from jobs.reports import toy

    found = toy.audit(folder)
    if as_json:
        output.show_json(found)
    elif not found["ok"]:
        output.show(f"FAILED {found['problem']}.")
    else:
        output.show(
            f"All replays: {found['graphs']:,} unique graphs, {found['arms']} arms, {found['records']:,} evidence "
            f"records, and {found['steiner_records']:,} more with Steiner trees."
        )
        if example := found["witness"]:
            (start, _, bridge), (_, _, end) = example["path"]
            output.show(
                f"In {example['record']}, the path {start} → {bridge} → {end} ends at one of the candidates "
                f"{example['candidates']}, but its bridge {bridge} is not one, so the reader never sees it."
            )
    if not found["ok"]:
        raise typer.Exit(1)

"""This module exports results for other programs: tidy CSV or JSON Lines, LaTeX tables, and PDF figures."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from graphstore.errors import InputError, suggestion
from graphstore.storage import disk
from graphstore.storage.database import Database
from jobs.ledger import curves, experiments
from jobs.numbers import valid_json
from jobs.reports import cross_table, heat_maps, paths, sentences, summaries, tables
from jobs.reports.cross_table import Cell, CrossTable
from jobs.reports.summary_types import ExperimentSummary
from jobs.wording import aligned, printable, wrapped

VIEWS = {
    "metrics": "tidy_results",
    "runs": "tidy_runs",
    "scores": "tidy_scores",
    "verdicts": "tidy_verdicts",
    "tripwires": "tripwires",
}
TIDY = (*VIEWS, "curves")
PARTS = {"csv": TIDY, "jsonl": TIDY, "latex": ("metrics", "verdicts"), "pdf": ("verdicts", "curves", "sweeps")}
SUFFIXES = {"csv": ".csv", "jsonl": ".jsonl", "latex": ".tex", "pdf": ".pdf"}
NUMBERS = ("value", "loss", "difference", "low", "high")  # columns in which the text 'NaN' is a number
SETTINGS = ("mechanism", "control")  # columns that can name a user's own file
TABLE_FORMATS = {".txt": "text", ".json": "json", ".csv": "csv", ".tex": "latex", ".pdf": "pdf"}
LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "±": r"$\pm$",
    "…": r"\ldots{}",
    "≈": r"$\approx$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    **{character: f"${character}$" for character in "<>|"},
}

ROWS_AT_ONCE = 5000

Row = tuple[Any, ...]


class NothingToExportError(InputError):
    """This is an error when one file is asked for. An export of a whole folder skips the file instead."""


def tidy(db: Database, experiment_id: str, what: str) -> Iterator[dict[str, Any]]:
    """Yield the rows as they are read."""
    columns, rows = _table(db, experiment_id, what)
    return (dict(zip(columns, row, strict=True)) for row in rows)


def _table(
    db: Database, experiment_id: str, what: str, text: Callable[[str], str] = str
) -> tuple[list[str], Iterator[Row]]:
    """Return the column names and the rows, whose text has been through `text`."""
    _check(what, TIDY, "table")
    experiments.get(db, experiment_id)
    if what == "curves":
        runs = db.rows("SELECT arm, seed, run FROM tidy_runs WHERE experiment = ?", [experiment_id])
        of_each_curve = (
            map((text(experiment_id), text(arm), seed, text(name)).__add__, curves.read(db, run, name))
            for arm, seed, run in runs
            for name in curves.names(db, run)
        )
        return ["experiment", "arm", "seed", "metric", "step", "value"], chain.from_iterable(of_each_curve)
    rows = db.connection.execute(f"SELECT * FROM {VIEWS[what]} WHERE experiment = ?", [experiment_id])
    columns = [column[0] for column in rows.description]
    special: dict[str, Callable[[str], object]] = dict.fromkeys(NUMBERS, float)
    special |= dict.fromkeys(SETTINGS, lambda setting: text(paths.shortened(setting)))
    readers = [special.get(column, text) for column in columns]
    return columns, (
        tuple(read(v) if isinstance(v, str) else v for read, v in zip(readers, row, strict=True)) for row in rows
    )


def content(db: Database, experiment_id: str, format_: str, what: str | None = None) -> Iterator[bytes]:
    """Return one file in pieces. Any refusal comes before the first."""
    _check(format_, PARTS, "format")
    _check(what := what or PARTS[format_][0], PARTS[format_], f"{format_} export")
    if format_ == "csv":
        return _csv(*_table(db, experiment_id, what, _cell))
    if format_ == "jsonl":
        return (f"{valid_json(row)}\n".encode() for row in tidy(db, experiment_id, what))
    summary = summaries.show(db, experiment_id)
    if what == "verdicts" and not summary["hypotheses"]:
        raise NothingToExportError(f"{experiment_id} is a pilot, so it has no verdicts.")
    return iter([_latex(summary, what).encode() if format_ == "latex" else _pdf(db, summary, what)])


def of_cross_table(table: CrossTable, format_: str, width: int = 100) -> bytes:
    """Return a table of many experiments as a file. Its CSV is tidy, with a row for each cell."""
    _check(format_, TABLE_FORMATS.values(), "format")
    shown, caption = cross_table.as_text(table), cross_table.caption(table)
    match format_:
        case "text":
            notes = [wrapped(note, width) for note in table["notes"]]
            lines = [f"{caption}:", *aligned([shown.header, *shown.rows]), *[""] * bool(notes), *notes]
            return (printable("\n".join(lines)) + "\n").encode()
        case "json":
            return f"{valid_json(table, indent=2)}\n".encode()
        case "csv":
            cells = ({**cell, "tripwires": " ".join(cell["tripwires"])} for cell in table["cells"])
            rows = (tuple(_cell(each) if isinstance(each, str) else each for each in cell.values()) for cell in cells)
            return b"".join(_csv(list(Cell.__annotations__), rows))
        case "latex":
            lines = [r"% It needs \usepackage{booktabs}.", *_latex_table(caption, shown, table["notes"])]
            return ("\n".join(lines) + "\n").encode()
    from jobs.reports import cross_plot  # matplotlib takes half a second to import

    return cross_plot.draw(table, "pdf")


def save_cross_table(db: Database, table: CrossTable, path: Path, format_: str | None = None) -> Path:
    """The format follows the file's name, unless it is given."""
    if not (format_ := format_ or TABLE_FORMATS.get(path.suffix.lower())):
        raise InputError(f"End {path} in {', '.join(TABLE_FORMATS)}, which says what format to write.")
    return save(db, path, [of_cross_table(table, format_)])


def _check(name: str, known: Iterable[str], kind: str) -> None:
    if name not in known:
        raise InputError(f"There is no {kind} called {name!r}. {suggestion(name, known)}")


def to_folder(db: Database, experiment_id: str, folder: Path, format_: str | None, what: str | None) -> list[Path]:
    """Write every file that there is something to put in, or only those of one format or part."""
    experiments.get(db, experiment_id)
    _check(format_ or "csv", PARTS, "format")
    _check(what or "verdicts", PARTS[format_ or "csv"], f"{format_ or ''} export".strip())
    written = []
    for each in [format_] if format_ else ["csv", "latex", "pdf"]:
        for part in (part for part in PARTS[each] if what in (None, part)):
            try:
                pieces = content(db, experiment_id, each, part)
            except NothingToExportError:
                continue
            written.append(save(db, folder / f"{part}{SUFFIXES[each]}", pieces))
    if not format_ and not what:
        written += [save(db, folder / name, [data]) for name, data in _artifacts(db, experiment_id).items()]
    return written


def _artifacts(db: Database, experiment_id: str) -> dict[str, bytes]:
    """Return the files that the experiment's systems add to the export of a finished experiment."""
    from kernel import systems  # which loads numpy
    from kernel.specs.spec import Spec

    def curve(run: int, name: str) -> list[float]:
        return [value for _, value in curves.read(db, run, name)]

    summary = summaries.show(db, experiment_id)
    files: dict[str, bytes] = {}
    if summary["state"] == "done" and not summary["pilot"]:
        for system, spec in systems.shares(Spec.from_stored(paths.without_paths(summary)["spec"])).items():
            files |= system.artifacts(spec, summary["arms"], curve)
    return files


def save(db: Database, path: Path, pieces: Iterable[bytes]) -> Path:
    """The file appears whole or not at all."""
    if path.resolve() == db.path:
        raise InputError(f"{path} is the database itself. Name another file.")
    try:
        disk.write_whole(path, pieces)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def _csv(columns: list[str], rows: Iterator[Row]) -> Iterator[bytes]:
    rows = chain([tuple(columns)], rows)
    while some := list(islice(rows, ROWS_AT_ONCE)):
        csv.writer(lines := io.StringIO()).writerows(some)
        yield lines.getvalue().encode()


@lru_cache(maxsize=1024)
def _cell(text: str) -> str:
    """A spreadsheet would run text that starts like a formula. JSON Lines keeps such text exact."""
    return f"'{printable(text)}" if re.match(r"\s*[=+\-@]|\t", text) else printable(text)


def _latex(summary: ExperimentSummary, what: str) -> str:
    if what == "verdicts":
        captioned = {"Pre-registered hypotheses": tables.verdicts(summary)}
    else:
        metrics = summaries.headline_metrics(summary)
        captioned = {sentences.caption(summary, metric): tables.by_seed(summary, metric) for metric in metrics}
    lines = [f"% {summary['id']}, frozen as {summary['hash']}. It needs \\usepackage{{booktabs}}."]
    lines += [line for caption, table in captioned.items() for line in _latex_table(caption, table)]
    return "\n".join(lines) + "\n"


def _latex_table(caption: str, table: tables.Table, notes: Sequence[str] = ()) -> list[str]:
    header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in (table.header, *table.rows))
    return [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_latex_text(' '.join([f'{caption}.', *notes]))}}}",
        rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in table.numeric)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]


def _latex_text(text: str) -> str:
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", text.translate(str.maketrans(LATEX)))


def _pdf(db: Database, summary: ExperimentSummary, what: str) -> bytes:
    from jobs.reports import figures, heat_plot  # matplotlib takes half a second to import

    if what == "verdicts" and (plotted := figures.plotted(summary)):
        return figures.forest(plotted, "pdf")
    if what == "curves" and (panels := figures.read_panels(db, summary)):
        return figures.training(panels, "pdf")
    if what == "sweeps" and (maps := heat_maps.headline(paths.without_paths(summary))):
        return heat_plot.draw(maps, "pdf", with_notes=True)
    raise NothingToExportError(f"{summary['id']} has no {'two-way ' * (what == 'sweeps')}{what} to draw.")

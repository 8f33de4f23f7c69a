"""This module puts many experiments in one table: a row for each arm, and a column for each graph, model or size.

A cell is always one arm of one experiment. Where two would share a cell, their rows are told apart by what else
differs, so nothing is ever averaged across experiments.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple, TypedDict, get_args

from graphstore.errors import InputError, suggestion
from graphstore.storage.database import Database
from jobs.ledger import differences
from jobs.reports import paths, summaries, tripwires
from jobs.reports.summary_types import ExperimentSummary
from jobs.reports.tables import Table
from jobs.wording import capitalised, figure, listed, metric_title
from kernel.metrics import MAIN, METRICS
from kernel.specs.versions import without_traits

Axis = Literal["graph", "model", "training-size", "experiment"]
AXES: tuple[Axis, ...] = get_args(Axis)
SETTINGS = AXES[:-1]  # the experiment's id is the last resort
NO_MODEL = "no model"
# Differences in these keys of a spec are told by the axes, or change no score.
_IGNORED = ("id", "title", "supersedes", "hypotheses", "seeds", "graph")
_IGNORED_ENDINGS = ("backbone.model", "backbone.revision", ".probes")


class Cell(TypedDict):
    row: str
    column: str
    experiment: str
    arm: str
    graph: str
    model: str
    training_size: int  # the number of training questions
    split: str
    state: str
    seeds: int
    metric: str
    mean: float | None  # None until every seed has a result, or if the arm has no such metric
    sd: float | None
    tripwires: list[str]


class CrossTable(TypedDict):
    metric: str
    by: Axis
    rows: list[str]
    columns: list[str]
    cells: list[Cell]
    notes: list[str]  # what a reader must know to compare the cells


class _Entry(NamedTuple):
    summary: ExperimentSummary
    arm: str
    training_size: int
    labels: dict[Axis, str]


def build(
    db: Database, ids: Sequence[str], by: Axis | None = None, metric: str | None = None, arms: Sequence[str] = ()
) -> CrossTable:
    """By default the columns are what was varied, and the metric is the one that every experiment leads with."""
    if not ids:
        raise InputError("Name at least one experiment for the table.")
    if by not in (None, *AXES):
        raise InputError(f"A table cannot be by {by!r}. {suggestion(str(by), AXES)}")
    found = [summaries.show(db, each) for each in dict.fromkeys(ids)]
    entries, metric = _entries(db, found, arms), _metric(found, metric)
    by = by or _default_axis(entries)
    qualifiers = _qualifiers(entries, by)
    cells = [_cell(entry, metric, by, qualifiers) for entry in entries]
    across = sorted(cells, key=lambda cell: cell["training_size"]) if by == "training-size" else cells
    first_seen = list(dict.fromkeys(arms or (cell["arm"] for cell in cells)))
    return {
        "metric": metric,
        "by": by,
        "rows": list(dict.fromkeys(cell["row"] for cell in sorted(cells, key=lambda c: first_seen.index(c["arm"])))),
        "columns": list(dict.fromkeys(cell["column"] for cell in across)),
        "cells": cells,
        "notes": [*_caveats(db, entries, (by, *qualifiers)), *_troubles(cells)],
    }


def _metric(found: list[ExperimentSummary], wanted: str | None) -> str:
    known = {*METRICS, *(name for summary in found for arm in summary["arms"].values() for name in arm["mean"])}
    if wanted and wanted not in known:
        raise InputError(f"These experiments have no metric {wanted!r}. {suggestion(wanted, known)}")
    leads = set(map(summaries.lead_metric, found))
    return wanted or (leads.pop() if len(leads) == 1 else MAIN)


def _entries(db: Database, found: list[ExperimentSummary], arms: Sequence[str]) -> list[_Entry]:
    known = {name for summary in found for name in summary["arms"]}
    for arm in sorted(set(arms) - known):
        raise InputError(f"None of these experiments has an arm or probe {arm!r}. {suggestion(arm, known)}")
    shown = [(s, arm) for s in found for arm in dict.fromkeys(arms or s["spec"]["arms"]) if arm in s["arms"]]
    count = "SELECT count(*) FROM questions WHERE question_set = ? AND split = 'train'"
    sizes = {summary["id"]: db.column(count, [summary["question_set"]])[0] for summary in found}
    graphs = _told_apart([(_graph(summary), summary["snapshot"]) for summary, _ in shown])
    models = _told_apart([_model(summary, arm) for summary, arm in shown])
    entries = []
    for (summary, arm), graph, model in zip(shown, graphs, models, strict=True):
        size = sizes[summary["id"]]
        labels = dict(zip(AXES, (graph, model, f"{size:,} questions", summary["id"]), strict=True))
        entries.append(_Entry(summary, arm, size, labels))
    return entries


def _graph(summary: ExperimentSummary) -> str:
    spec = summary["spec"]
    return spec["traits"]["questions"] if spec["traits"]["makes_graph"] else spec["graph"]


def _model(summary: ExperimentSummary, target: str) -> tuple[str, str]:
    arm = summary["spec"]["arms"][target.partition(":")[0]]
    if arm["traits"]["endpoint"]:
        return paths.shortened(arm["options"]["model"]), ""
    own = arm if arm["model"] else summary["spec"]["backbone"]
    return (paths.shortened(own["model"]), own["revision"]) if arm["traits"]["uses_model"] else (NO_MODEL, "")


def _told_apart(versions: list[tuple[str, str]]) -> list[str]:
    """Label each name and hash by its name. Where one name has several hashes, the label has the hash too."""
    names = [name for name, _ in set(versions)]
    return [f"{name} ({digest[:8]})" if names.count(name) > 1 else name for name, digest in versions]


def _most_values(entries: list[_Entry], axis: Axis, held: Sequence[Axis] = ()) -> int:
    """Return the most values of this axis that any one arm was run at, while the `held` axes stayed the same."""
    values = defaultdict(set)
    for entry in entries:
        values[entry.arm, *(entry.labels[each] for each in held)].add(entry.labels[axis])
    return max(map(len, values.values()))


def _default_axis(entries: list[_Entry]) -> Axis:
    """Prefer what was varied on its own. A training size that only follows its graph makes no learning curve."""
    differing = [axis for axis in SETTINGS if _most_values(entries, axis) > 1]
    alone = {axis: _most_values(entries, axis, [each for each in SETTINGS if each != axis]) for axis in differing}
    return max(alone, key=alone.__getitem__, default="experiment")


def _qualifiers(entries: list[_Entry], by: Axis) -> tuple[Axis, ...]:
    """Return the fewest other axes that the rows must name, so that each entry has a cell to itself."""
    others = [axis for axis in SETTINGS if axis != by]
    for axes in (each for count in range(len(others) + 1) for each in combinations(others, count)):
        if len({(entry.arm, *(entry.labels[axis] for axis in (by, *axes))) for entry in entries}) == len(entries):
            return axes
    return ("experiment",)


def _cell(entry: _Entry, metric: str, by: Axis, qualifiers: tuple[Axis, ...]) -> Cell:
    summary, arm, labels = entry.summary, entry.arm, entry.labels
    scores = summary["arms"][arm]
    complete = all(run["metrics"] for run in scores["runs"])
    return {
        "row": f"{arm} ({', '.join(labels[axis] for axis in qualifiers)})" if qualifiers else arm,
        "column": labels[by],
        "experiment": summary["id"],
        "arm": arm,
        "graph": labels["graph"],
        "model": labels["model"],
        "training_size": entry.training_size,
        "split": summary["split"],
        "state": summaries.state_of_arm(summary, arm),
        "seeds": len(scores["runs"]),
        "metric": metric,
        "mean": scores["mean"].get(metric) if complete else None,
        "sd": scores["sd"].get(metric) if complete else None,
        "tripwires": list(dict.fromkeys(w["name"] for w in summary["tripwires"] if w["arm"] == arm.partition(":")[0])),
    }


def _caveats(db: Database, entries: list[_Entry], shown: tuple[Axis, ...]) -> Iterator[str]:
    """Say what else differs, since the table invites a reader to put every difference down to its columns."""
    found = list({entry.summary["id"]: entry.summary for entry in entries}.values())
    unseen = [axis_title(axis) for axis in SETTINGS if axis not in shown and _most_values(entries, axis) > 1]
    if others := unseen + _other_settings(entries):
        yield f"The experiments {'differ' if shown == ('experiment',) else 'also differ'} in {listed(others)}."
    pilots = [summary["id"] for summary in found if summary["pilot"]]
    if 0 < len(pilots) < len(found):
        yield f"Pilots are scored on the dev split, and the rest on the test split. The pilots are {listed(pilots)}."
    if imported := [summary["id"] for summary in found if summary["imported_at"]]:
        yield f"Imported from someone else's database: {listed(imported)}."
    held_out = "SELECT json_extract(body, '$.text') FROM questions WHERE question_set = ? AND split = ? ORDER BY item"
    if len({tuple(db.column(held_out, each)) for each in {(s["question_set"], s["split"]) for s in found}}) > 1:
        yield "They are not all scored on the same questions."


def _other_settings(entries: list[_Entry]) -> list[str]:
    """Compare each arm's spec with that of the first experiment that has the arm."""
    first: dict[str, _Entry] = {}
    keys = {}
    for entry in entries:
        arm, other = entry.arm.partition(":")[0], first.setdefault(entry.arm, entry)
        a, b = (without_traits(each.summary["spec"]) for each in (other, entry))
        for change in differences.between(a | {"arms": {arm: a["arms"][arm]}}, b | {"arms": {arm: b["arms"][arm]}}):
            key, sizes = change["key"], (other.training_size, entry.training_size)
            is_size = key.startswith("task.") and (change["a"], change["b"]) == sizes
            if not (is_size or key.partition(".")[0] in _IGNORED or key.endswith(_IGNORED_ENDINGS)):
                keys[key] = True
    return list(keys)


def _troubles(cells: list[Cell]) -> Iterator[str]:
    troubled = defaultdict(list)
    for cell in cells:
        unfinished = ["Not finished"] * (cell["state"] not in ("done", "diverged"))
        for trouble in [*unfinished, *(f"* {capitalised(tripwires.title(name))}" for name in cell["tripwires"])]:
            troubled[trouble].append(f"{cell['arm']} in {cell['experiment']}")
    return (f"{trouble}: {', '.join(where)}." for trouble, where in troubled.items())


def axis_title(axis: Axis) -> str:
    return axis.replace("-", " ")


def caption(table: CrossTable) -> str:
    splits = " or ".join(sorted({cell["split"] for cell in table["cells"]}))
    seeds = sorted({cell["seeds"] for cell in table["cells"]})
    over = f"{seeds[0]} to {seeds[-1]} seeds" if len(seeds) > 1 else f"{seeds[0]} seeds"
    summary = "one seed" if seeds == [1] else f"mean ± SD over {over}"
    return f"{capitalised(metric_title(table['metric']))} on {splits} questions by {axis_title(table['by'])}, {summary}"


def as_text(table: CrossTable) -> Table:
    """A star marks a cell whose arm set off a tripwire, which the notes name."""
    mixed = len({cell["split"] for cell in table["cells"]}) > 1

    def text(cell: Cell) -> str:
        if cell["state"] != "done":
            return cell["state"]
        score = " ± ".join(filter(None, [figure(cell["mean"]), figure(cell["sd"])]))
        return score and score + " (dev)" * (mixed and cell["split"] == "dev") + " *" * bool(cell["tripwires"])

    texts = {(cell["row"], cell["column"]): text(cell) for cell in table["cells"]}
    rows = [[row, *(texts.get((row, column), "") for column in table["columns"])] for row in table["rows"]]
    return Table(["arm", *table["columns"]], rows)

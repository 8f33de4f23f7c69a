"""These functions turn an experiment's summary into styled text, for the pages that show it."""

import math
from collections.abc import Sequence

from rich.cells import cell_len
from rich.text import Text

from jobs.reports import hypotheses, sentences, tables, tripwires
from jobs.reports.summary_types import ExperimentSummary, FiredTripwire
from jobs.wording import figure, metric_title
from kernel.metrics import MAIN
from tui.text import (
    BAD,
    MUTED,
    STYLE_OF_WORD,
    WARNING,
    ArmStyle,
    arm_name,
    bar,
    joined,
    line,
    plain,
    sections,
    stacked,
)

GAP = 2


def design(summary: ExperimentSummary) -> Text:
    return line(f"{sentences.design(summary['spec'])} ({summary['snapshot'][:8]})", MUTED)


def columns(rows: Sequence[Sequence[Text]], width: int) -> Text:
    """Columns that do not fit go into another block below, which repeats the first."""
    widths = [max(cell.cell_len for cell in column) + GAP for column in zip(*rows, strict=True)]
    blocks = [[0]]
    for index in range(1, len(widths)):
        if len(blocks[-1]) > 1 and sum(widths[i] for i in (*blocks[-1], index)) - GAP > width:
            blocks.append([0])
        blocks[-1].append(index)

    def spaced(row: Sequence[Text], block: list[int]) -> Text:
        text = Text().join(row[i] + " " * (widths[i] - row[i].cell_len) for i in block)
        text.rstrip()
        return text

    return sections(stacked(spaced(row, block) for row in rows) for block in blocks)


def table(found: tables.Table, styles: dict[str, ArmStyle], width: int) -> Text:
    def cell(text: str) -> Text:
        style = styles.get(text) or styles.get(text.partition(":")[0])
        return line(text, style.colour if style else STYLE_OF_WORD.get(text, ""))

    header = [line(title, MUTED) for title in found.header]
    return columns([header, *([*map(cell, row)] for row in found.rows)], width) if found.rows else Text()


def natural_width(found: tables.Table) -> int:
    """Return the width at which `table` keeps every column in one block."""
    return sum(max(map(cell_len, column)) + GAP for column in zip(found.header, *found.rows, strict=True)) - GAP


def by_seed(summary: ExperimentSummary, metric: str, styles: dict[str, ArmStyle], width: int) -> Text:
    """Probes are columns where there is room for that, and otherwise rows, so that the table stays in one piece."""
    found = tables.by_seed(summary, metric)
    if natural_width(found) > width >= natural_width(tall := tables.by_seed(summary, metric, probes_as_rows=True)):
        found = tall
    return stacked([plain(sentences.caption(summary, metric), "bold"), table(found, styles, width)])


def against_baselines(summary: ExperimentSummary, styles: dict[str, ArmStyle], width: int) -> Text:
    """Draw each arm's and probe's mean main score as a bar, above the scores that need no model."""
    scores = [(arm_name(name, styles), arm["mean"].get(MAIN)) for name, arm in summary["arms"].items()]
    scores += [(line(name, MUTED), score) for name, score in tables.no_model_scores(summary["baselines"]).items()]
    shown = [(name, score) for name, score in scores if score is not None]
    if not shown:
        return Text()
    room = max(width - max(name.cell_len for name, _ in shown) - 2 * GAP - len("0.000"), 4)
    rows = [
        [name, line(figure(score)), bar(score if math.isfinite(score) else 0, room, str(name.spans[0].style))]
        for name, score in shown
    ]
    return stacked([line(f"Mean {metric_title(MAIN)}, beside chance and the shortcuts", "bold"), columns(rows, width)])


def verdicts(summary: ExperimentSummary) -> Text:
    lines = []
    for name, hypothesis in summary["hypotheses"].items():
        kind = Text() if hypothesis["primary"] else line("(secondary)", MUTED)
        claim = line(hypotheses.claim(hypothesis), "bold")
        verdict = line(hypothesis["headline"], STYLE_OF_WORD.get(hypotheses.tone(hypothesis), MUTED))
        lines.append(joined([line(name, "bold"), verdict, claim, kind], " "))
        if hypothesis["sentence"]:
            lines.append(plain(hypothesis["sentence"]))
    return stacked(lines)


def tripwire(wire: FiredTripwire) -> Text:
    return line(f"⚠ {tripwires.sentence(wire)}", BAD if wire["invalidates"] else WARNING)


def cautions(summary: ExperimentSummary) -> Text:
    """List the tripwires, and whatever else a reader must know to weigh the results."""
    notes = [*sentences.reach(summary["questions"]), *sentences.notes(summary)]
    said = [line(f"Tags: {', '.join(summary['tags'])}")] * bool(summary["tags"])
    said += [line(f"✎ {sentences.dated(note)}: {note['text']}") for note in summary["notes"]]
    return stacked([*map(tripwire, summary["tripwires"]), *said, *(plain(note, MUTED) for note in notes)])

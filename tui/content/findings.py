"""An experiment's summary as text, for the pages that show it."""

import math
from collections.abc import Iterable, Sequence

from rich.text import Text

from jobs.reports import hypotheses, sentences, tables, tripwires
from jobs.reports.summary_types import ExperimentSummary, FiredTripwire
from jobs.wording import figure, metric_title
from kernel.metrics import MAIN
from tui.text import BAD, MUTED, STYLE_OF_WORD, WARNING, Look, arm_name, bar, joined, line, plain, stacked, word

GAP = 2


def design(summary: ExperimentSummary) -> Text:
    return line(f"{sentences.design(summary['spec'])} ({summary['snapshot'][:8]})", MUTED)


def sections(parts: Iterable[Text]) -> Text:
    return Text("\n\n").join(filter(None, parts))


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


def table(found: tables.Table, known: dict[str, Look], width: int) -> Text:
    def cell(text: str) -> Text:
        return arm_name(text, known) if text.partition(":")[0] in known else line(text, STYLE_OF_WORD.get(text, ""))

    header = [line(title, MUTED) for title in found.header]
    return columns([header, *([*map(cell, row)] for row in found.rows)], width) if found.rows else Text()


def by_seed(summary: ExperimentSummary, metric: str, known: dict[str, Look], width: int) -> Text:
    return stacked(
        [plain(sentences.caption(summary, metric), "bold"), table(tables.by_seed(summary, metric), known, width)]
    )


def against_baselines(summary: ExperimentSummary, known: dict[str, Look], width: int) -> Text:
    """Each arm's and probe's mean accuracy as a bar, above what scores with no model at all."""
    scores = [(arm_name(name, known), arm["mean"].get(MAIN)) for name, arm in summary["arms"].items()]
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
        lines.append(joined([line(name, "bold"), word(hypotheses.verdict(hypothesis)), claim, kind], " "))
        if hypothesis["sentence"]:
            lines.append(plain(hypothesis["sentence"]))
    return stacked(lines)


def tripwire(wire: FiredTripwire) -> Text:
    return line(f"⚠ {tripwires.sentence(wire)}", BAD if wire["invalidates"] else WARNING)


def cautions(summary: ExperimentSummary) -> Text:
    """Tripwires, and whatever else a reader must know to weigh the results."""
    notes = sentences.notes(summary)
    return stacked([*map(tripwire, summary["tripwires"]), *(plain(note, MUTED) for note in notes)])

"""These functions print experiments, checks, rankings and comparisons."""

from jobs.ledger import differences
from jobs.ledger.notes import Annotations
from jobs.reports import check_report, heat_maps, heat_text, hypotheses, sentences, summaries, tables, tripwires
from jobs.reports.check_report import INDENT
from jobs.reports.comparisons import Comparison
from jobs.reports.summary_types import Check, ExperimentSummary, FiredTripwire, ListedExperiment, RankedPilot
from jobs.wording import aligned, capitalised, figure, metric_title
from kernel.metrics import MAIN
from kg.output import paragraph_width, show, show_paragraph, show_table


def show_listing(rows: list[ListedExperiment]) -> None:
    """Print a line for each experiment, with its verdicts and tripwires indented below it."""
    cells = [
        [
            row["id"],
            _state(row),
            f"{row['finished']}/{row['runs']}" if row["runs"] else "",
            row["title"],
        ]
        for row in rows
    ]
    header, *lines = aligned([["id", "state", "runs", "title"], *cells])
    show(header)
    for row, line in zip(rows, lines, strict=True):
        show(line)
        for name, claim in row["claims"].items():
            show(f"{INDENT}{name} {row['headlines'][name]}: {' '.join(claim.split())}")
        for name in row["tripwires"]:
            show(f"{INDENT}! {tripwires.title(name)}")
        show_notes(row, INDENT)


def _state(row: ListedExperiment) -> str:
    marks = ["pilot"] * row["pilot"] + sentences.marks(row)
    return f"{row['state']} ({', '.join(marks)})" if marks else row["state"]


def show_notes(said: Annotations, indent: str = "") -> None:
    if said["tags"]:
        show(f"{indent}Tags: {', '.join(said['tags'])}")
    for note in said["notes"]:
        # On one line, so that a note cannot pass for a verdict.
        show(f"{indent}Note {note['number']} ({sentences.dated(note)}): {' '.join(note['text'].split())}")


def show_experiment(summary: ExperimentSummary) -> None:
    show(f"{summary['id']} ({summary['hash'][:12]}): {summary['state']}")
    if summary["title"]:
        show(summary["title"])
    for metric in summaries.headline_metrics(summary):
        show(f"\n{sentences.caption(summary, metric)}:")
        show_table(*tables.by_seed(summary, metric))
        if metric == MAIN and (bounds := sentences.bounds(summary)):
            show_paragraph(" ".join(bounds))
    if (by_tag := tables.by_tag(summary)).rows:
        show(f"\n{capitalised(metric_title(MAIN))} by tag:")
        show_table(*by_tag)
    for each in heat_maps.headline(summary):
        show()
        show_paragraph(f"{each.title}:")
        show(heat_text.drawn(each, paragraph_width()))
        if each.note:
            show_paragraph(each.note)
    shown: list[FiredTripwire] = []
    for name, hypothesis in summary["hypotheses"].items():
        show(f"\n{hypotheses.headline(name, hypothesis)}")
        if hypothesis["sentence"]:
            show_paragraph(hypothesis["sentence"], INDENT)
        _show_tripwires([wire for wire in hypothesis["tripwires"] if wire not in shown])
        if again := [tripwires.heading(wire) for wire in hypothesis["tripwires"] if wire in shown]:
            show_paragraph(f"! As above, {'; '.join(again)}.", INDENT)
        shown += hypothesis["tripwires"]
    if rest := [wire for wire in summary["tripwires"] if wire not in shown]:
        show("\nOther tripwires:" if shown else "\nTripwires:")
        _show_tripwires(rest)
    if notes := sentences.notes(summary):
        show()
        show_paragraph(" ".join(notes))
    if summary["tags"] or summary["notes"]:
        show()
        show_notes(summary)


def _show_tripwires(fired: list[FiredTripwire]) -> None:
    for wire in fired:
        show_paragraph(f"! {tripwires.sentence(wire)}", INDENT)


def show_check(check: Check) -> None:
    show("\n\n".join([check_report.body(check, paragraph_width()), *check_report.warnings(check)]))


def show_ranking(rows: list[RankedPilot]) -> None:
    show_table(
        ["rank", "pilot", f"dev {metric_title(rows[0]['metric'])} of {rows[0]['arm']}", "SD", "seeds", "set", "notes"],
        (
            [
                row["rank"] or "",
                row["id"],
                figure(row["mean"]) if row["state"] == "done" else row["state"],
                figure(row["sd"]),
                len(row["seeds"]),
                " ".join(f"{key}={differences.shown(value)}" for key, value in row["varied"].items()),
                ", ".join([*map(tripwires.title, row["tripwires"]), *["other questions"] * (not row["comparable"])]),
            ]
            for row in rows
        ),
    )


def show_comparison(found: Comparison) -> None:
    a, b = found["a"], found["b"]
    show(f"From {a} to {b}:" if found["changes"] else f"{a} and {b} have the same frozen content.")
    for change in found["changes"]:
        show(INDENT + differences.line(change))
    if not found["same_questions"]:
        show("They are scored on different questions, so their figures do not compare directly.")
    for metric in found["metrics"]:
        rows = []
        for name, arm in found["arms"].items():
            old, new = (side["mean"].get(metric) if side else None for side in (arm["a"], arm["b"]))
            rows.append([name, figure(old), figure(new), "" if old is None or new is None else f"{new - old:+.3f}"])
        show()
        show_table([metric_title(metric), a, b, "change"], rows)
    verdicts = [
        [name, experiment, side["headline"], hypotheses.interval(side), side["claim"]]
        for name, sides in found["hypotheses"].items()
        for experiment, side in ((a, sides["a"]), (b, sides["b"]))
        if side
    ]
    if verdicts:
        show()
        show_table(["hypothesis", "experiment", "verdict", "interval", "claim"], verdicts)
    fired = [list(map(tripwires.heading, side)) for side in (found["tripwires"]["a"], found["tripwires"]["b"])]
    if either := dict.fromkeys(fired[0] + fired[1]):
        show()
        show_table(["tripwire", a, b], ([each, *("fired" * (each in side) for side in fired)] for each in either))

"""Experiments, checks and comparisons as text."""

from jobs.ledger import differences
from jobs.reports import tables
from jobs.reports.summaries import Summary
from jobs.wording import figure, time_left
from kg.output import show, show_paragraph, show_table

INDENT = "   "


def show_experiment(summary: Summary) -> None:
    show(f"{summary['id']} ({summary['hash'][:12]}): {summary['state']}")
    if summary["title"]:
        show(summary["title"])
    for metric in tables.headline_metrics(summary):
        show(f"\n{tables.caption(summary, metric)}:")
        show_table(*tables.by_seed(summary, metric))
        if metric == "accuracy" and (baselines := tables.baselines(summary["baselines"])):
            show(baselines)
    if (by_tag := tables.by_tag(summary)).rows:
        show("\nAccuracy by tag:")
        show_table(*by_tag)
    shown: list[Summary] = []
    for name, hypothesis in summary["hypotheses"].items():
        show(f"\n{tables.headline(name, hypothesis)}")
        if hypothesis["sentence"]:
            show_paragraph(hypothesis["sentence"], INDENT)
        _show_tripwires([wire for wire in hypothesis["tripwires"] if wire not in shown])
        if again := [f"{wire['name']} ({wire['arm']})" for wire in hypothesis["tripwires"] if wire in shown]:
            show_paragraph(f"! as above: {', '.join(again)}", INDENT)
        shown += hypothesis["tripwires"]
    if rest := [wire for wire in summary["tripwires"] if wire not in shown]:
        show("\nOther tripwires:" if shown else "\nTripwires:")
        _show_tripwires(rest)
    others = [tables.other_looks(summary)] * any(summary["same_questions"].values())
    if notes := tables.notes(summary) + others:
        show()
        show_paragraph(" ".join(notes))


def _show_tripwires(fired: list[Summary]) -> None:
    for wire in fired:
        show_paragraph(f"! {wire['name']} ({wire['arm']}): {wire['detail']}", INDENT)


def show_check(found: Summary) -> None:
    spec, sizes, estimate = found["spec"], found["questions"], found["estimate"]
    show(f"{found['id']} is valid{', and registered' if found['registered'] else ''}.")
    show_paragraph(f"{tables.design(spec)} ({found['snapshot'][:12]}).")
    show(
        f"\nQuestions: {', '.join(f'{sizes[split]:,} {split}' for split in ('train', 'dev', 'test') if sizes[split])}."
    )
    if found["coverage"] is not None:
        show(f"Of the questions that the graph offers, {found['coverage']:.0%} fit in the retrieved nodes.")
    if found["file"]:
        show_paragraph(tables.of_file(found["file"]))
    for sample in found["samples"]:
        show()
        for line in sample["text"].splitlines():
            show_paragraph(line, INDENT)
        marked = [f"[{each}]" if index == sample["answer"] else each for index, each in enumerate(sample["options"])]
        show_paragraph(" | ".join(marked), 2 * INDENT)
    if (shortcuts := tables.without_model(found["baselines"], "dev")).rows:
        show()
        show_table(*shortcuts)
    if estimate:
        show(f"\nRough cost on {estimate['device']} in {estimate['precision']}:")
        memory, cache = (f"{estimate[key] / 1e9:.1f} GB" for key in ("memory_bytes", "cache_bytes"))
        duration = time_left(estimate["seconds"]).removesuffix(" left")
        show_paragraph(
            f"{duration}, and at least {memory} of memory, plus {cache} of cache that can go to disk", INDENT
        )
    if found["detectable"]:
        show(f"Smallest gain that {len(spec['seeds'])} seeds × {found['sources']} sources detect, 4 times in 5:")
        show_paragraph(", ".join(f"{name} {gain:.2f}" for name, gain in found["detectable"].items()), INDENT)
    for warning in found["warnings"]:
        show(f"\nWarning: {warning}")


def show_ranking(rows: list[Summary]) -> None:
    show_table(
        ["rank", "pilot", f"dev {tables.words(rows[0]['metric'])} of {rows[0]['arm']}", "SD", "seeds", "set", "notes"],
        (
            [
                row["rank"] or "",
                row["id"],
                figure(row["mean"]) if row["state"] == "done" else row["state"],
                figure(row["sd"]),
                len(row["seeds"]),
                " ".join(f"{key}={differences.shown(value)}" for key, value in row["varied"].items()),
                ", ".join(row["tripwires"] + ["other questions"] * (not row["comparable"])),
            ]
            for row in rows
        ),
    )


def show_comparison(found: Summary) -> None:
    a, b = found["a"], found["b"]
    show(f"From {a} to {b}:" if found["changes"] else f"{a} and {b} have the same frozen content.")
    for change in found["changes"]:
        show(INDENT + differences.line(change))
    if not found["same_questions"]:
        show("They are scored on different questions, so their figures do not compare directly.")
    for metric in found["metrics"]:
        rows = []
        for name, sides in found["arms"].items():
            means = [side and side["mean"].get(metric) for side in sides.values()]
            rows.append([name, *map(figure, means), "" if None in means else f"{means[1] - means[0]:+.3f}"])
        show()
        show_table([tables.words(metric), a, b, "change"], rows)
    rows = [
        [name, *(f"{s['verdict'] or 'pending'} {tables.interval(s)}" if s else "" for s in sides.values())]
        for name, sides in found["hypotheses"].items()
    ]
    fired = [[f"{wire['name']} ({wire['arm']})" for wire in side] for side in found["tripwires"].values()]
    wires = [[each, *("fired" * (each in side) for side in fired)] for each in dict.fromkeys(fired[0] + fired[1])]
    for title, each in (("hypothesis", rows), ("tripwire", wires)):
        if each:
            show()
            show_table([title, a, b], each)

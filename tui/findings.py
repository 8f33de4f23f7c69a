"""An experiment's summary as text, for the pages that show it."""

from rich.text import Text

from jobs.ledger.summaries import Summary
from jobs.wording import figure
from tui.text import MUTED, arm_name, joined, line, looks, plain, stacked, word


def design(summary: Summary) -> Text:
    spec = summary["spec"]
    parts = [spec["backbone"]["model"], spec["task"]["kind"], f"graph {spec['graph']} ({summary['snapshot'][:8]})"]
    return joined(line(part, MUTED) for part in parts)


def headline_metric(summary: Summary) -> str:
    """Accuracy, unless the experiment is judged by something else."""
    judged = [hypothesis["metric"] for hypothesis in summary["hypotheses"].values()]
    return "accuracy" if "accuracy" in judged or not judged else str(judged[0])


def outcome(run: Summary, metric: str) -> Text:
    return line(figure(run["metrics"].get(metric))) if run["state"] == "done" else word(run["state"])


def columns(rows: list[list[Text]]) -> Text:
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    return stacked(
        Text("  ").join(cell + " " * (width - cell.cell_len) for cell, width in zip(row, widths, strict=True))
        for row in rows
    )


def runs(summary: Summary, most_seeds: int = 5) -> Text:
    spec, metric = summary["spec"], headline_metric(summary)
    known, seeds = looks(spec["arms"]), spec["seeds"]
    more = [line("…", MUTED)] * (len(seeds) > most_seeds)
    rows = [[line(metric, MUTED), *(line(f"seed {seed}", MUTED) for seed in seeds[:most_seeds]), *more]]
    for arm in spec["arms"]:
        each = summary["arms"][arm]["runs"][:most_seeds]
        rows.append([arm_name(arm, known), *(outcome(run, metric) for run in each), *more])
    return columns(rows)


def verdicts(summary: Summary) -> Text:
    lines = []
    for name, hypothesis in summary["hypotheses"].items():
        kind = Text() if hypothesis["primary"] else line("(secondary)", MUTED)
        claim = line(hypothesis["claim"], "bold")
        lines.append(joined([line(name, "bold"), word(hypothesis["verdict"] or "pending"), claim, kind], " "))
        if hypothesis["sentence"]:
            lines.append(plain(hypothesis["sentence"]))
    return stacked(lines)

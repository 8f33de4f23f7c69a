"""An experiment's results as text."""

from jobs.ledger.summaries import Summary
from jobs.wording import figure
from kg.output import show, show_paragraph, show_table

PROBE_COLUMNS = {"off": "graph off", "swapped": "swapped", "edited": "edited", "alone": "core alone"}


def show_experiment(summary: Summary) -> None:
    spec = summary["spec"]
    show(f"{summary['id']} ({summary['hash'][:12]}): {summary['state']}")
    if summary["title"]:
        show(summary["title"])
    show()
    show(f"Accuracy on {spec['task']['eval_items']} test questions about sources unseen in training:")
    _show_arms(summary)
    shortcuts = dict(summary["questions"]["shortcuts"]["test"])
    traversal = shortcuts.pop("exact traversal")
    best = max(shortcuts, key=shortcuts.__getitem__)
    show(
        f"Chance {summary['questions']['chance']:.3f}; best shortcut {shortcuts[best]:.3f} ({best}); "
        f"exact traversal {traversal:.3f}."
    )
    for name, hypothesis in summary["hypotheses"].items():
        show()
        kind = "" if hypothesis["primary"] else " (secondary)"
        show(f"{name} {(hypothesis['verdict'] or 'pending').upper()}{kind}: {hypothesis['claim']}".rstrip(": "))
        if hypothesis["sentence"]:
            show_paragraph(hypothesis["sentence"], indent="   ")


def _show_arms(summary: Summary) -> None:
    spec, arms = summary["spec"], summary["arms"]
    probes = [probe for probe in PROBE_COLUMNS if any(probe in arm["probes"] for arm in spec["arms"].values())]

    def mean(name: str) -> str:
        return figure(arms[name]["mean"].get("accuracy")) if name in arms else ""

    show_table(
        [
            "arm",
            *(f"seed {seed}" for seed in spec["seeds"]),
            "mean",
            "SD",
            *(PROBE_COLUMNS[p] for p in probes),
        ],
        (
            [
                name,
                *(figure(r["metrics"]["accuracy"]) if r["state"] == "done" else r["state"] for r in arms[name]["runs"]),
                mean(name),
                figure(arms[name]["sd"].get("accuracy")),
                *(mean(f"{name}:{probe}") for probe in probes),
            ]
            for name in spec["arms"]
        ),
    )

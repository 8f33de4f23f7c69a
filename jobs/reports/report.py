"""What a report says: all that a reviewer needs to weigh an experiment, the inconvenient parts included."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Literal

from graphstore.storage.database import Database
from jobs.ledger import chain
from jobs.reports import documents, figures, summaries, tables
from jobs.reports.documents import Block, Code, Heading, Paragraph, Picture
from jobs.reports.summaries import Summary
from jobs.reports.tables import Table
from kernel.metrics import METRICS
from kernel.specs import specfiles
from kernel.specs.versions import without_traits

FOREST = "Each difference with its interval. Dotted marks are margins, and hollow points are secondary hypotheses."


def write(db: Database, experiment_id: str, format_: Literal["markdown", "html"]) -> str:
    summary = summaries.show(db, experiment_id)
    blocks = [
        *_opening(summary),
        *_verdicts(summary),
        *_tripwires(summary),
        *_results(summary),
        *_training(db, summary),
        *_runs(summary),
        *_frozen(db, summary),
    ]
    return documents.html(summary["id"], blocks) if format_ == "html" else documents.markdown(blocks)


def _opening(summary: Summary) -> Iterator[Block]:
    yield Heading(summary["id"], 1)
    if summary["title"]:
        yield Paragraph(summary["title"])
    frozen = f"Registered at {summary['registered_at']} as {summary['hash'][:12]}. State: {summary['state']}."
    yield Paragraph(f"{tables.design(summary['spec'])}. {frozen}")
    yield Paragraph(" ".join([*tables.notes(summary), tables.other_looks(summary)]))


def _verdicts(summary: Summary) -> Iterator[Block]:
    if not summary["hypotheses"]:
        return
    yield Heading("Verdicts")
    for name, each in summary["hypotheses"].items():
        word = each["verdict"] or "pending"
        yield Paragraph(each["sentence"] or "Some of its runs have no result yet.", tables.headline(name, each), word)
        for wire in each["tripwires"]:
            yield Paragraph(wire["detail"], f"{wire['name']} ({wire['arm']}):", "tripwire")
    if plotted := figures.plotted(summary):
        yield Picture(FOREST, "\n\n".join(map(figures.forest_text, plotted)), partial(figures.forest, plotted, "svg"))
    yield tables.verdicts(summary)


def _tripwires(summary: Summary) -> Iterator[Block]:
    yield Heading("Tripwires")
    finished = all(run["metrics"] for _, run in tables.runs_of(summary))
    yield (
        tables.tripwires(summary) if summary["tripwires"] else Paragraph("None fired." if finished else "None so far.")
    )
    arms = summary["spec"]["arms"].values()
    if any(arm["layers"] for arm in arms) and not any(arm["channel"] for arm in arms):
        yield Paragraph("There is no oracle arm, so a null result could also come from a dead channel.")


def _results(summary: Summary) -> Iterator[Block]:
    yield Heading("Results")
    measured = {metric for arm in summary["arms"].values() for metric in arm["mean"]}
    also = [metric for metric in METRICS if metric in measured]
    judged = tables.headline_metrics(summary)
    for metric in dict.fromkeys(judged + also):
        yield Heading(tables.caption(summary, metric), 3)
        yield tables.by_seed(summary, metric, probes_as_rows=metric in judged)
    if (by_tag := tables.by_tag(summary)).rows:
        yield Heading("Accuracy by tag", 3)
        yield by_tag
    if (shortcuts := tables.without_model(summary["baselines"], summary["split"])).rows:
        yield Heading("Shortcuts", 3)
        yield shortcuts


def _training(db: Database, summary: Summary) -> Iterator[Block]:
    yield Heading("Training")
    rows = []
    for name, arm in summary["spec"]["arms"].items():
        mean = summary["arms"][name]["mean"]
        parameters = f"{mean.get('parameters', 0):,.0f}" if mean else ""
        layers = ", ".join(map(str, arm["layers"]))
        rows.append([name, arm["mechanism"], arm["control"], layers, parameters, _supervision(arm)])
    yield Table(["arm", "mechanism", "control", "layers", "trainable parameters", "supervision"], rows)
    if panels := figures.read_panels(db, summary):
        caption = f"{' and '.join(panels).capitalize()} by step, over every seed."
        yield Picture(caption, figures.training_text(panels), partial(figures.training, panels, "svg"))


def _supervision(arm: Summary) -> str:
    traits = arm["traits"]
    parts = [f"{traits['supervision']}, for {arm['train']['steps']:,} steps"] * traits["trains"]
    parts += [f"{traits['warmup_steps']:,} warm-up steps on the answer nodes alone"] * bool(traits["warmup_steps"])
    parts += ["is given the right answer, in scoring too"] * bool(arm["channel"])
    return "; ".join(parts) or "none"


def _runs(summary: Summary) -> Iterator[Block]:
    yield Heading("Runs")
    runs = tables.runs_of(summary)
    if unsound := [[name, str(run["seed"]), run["state"]] for name, run in runs if run["state"] != "done"]:
        yield Paragraph("These runs diverged, failed or have not finished. A diverged one still counts in every mean.")
        yield Table(["arm", "seed", "state"], unsound)
    else:
        yield Paragraph(f"All {tables.counted(len(runs), 'run')} finished, and none diverged.")
    if environments := Counter(_environment(run["environment"]) for _, run in runs if run["environment"]):
        rows = [[str(count), *cells] for cells, count in environments.items()]
        yield Table(["runs", "device", "precision", "code", "libraries"], rows)


def _environment(environment: Summary) -> tuple[str, ...]:
    code = environment["code"]
    version = (code["commit"] or "")[:12] or code["version"] or "unknown"
    return (
        environment["device"],
        environment["precision"],
        f"{version}{' with uncommitted changes' if code['dirty'] else ''} (source {code['fingerprint']})",
        ", ".join(f"{name} {release}" for name, release in environment["libraries"].items()),
    )


def _frozen(db: Database, summary: Summary) -> Iterator[Block]:
    length, head = chain.head(db)
    yield Heading("What was frozen")
    hashes = {
        "experiment": summary["hash"],
        "graph snapshot": summary["snapshot"],
        "questions": summary["question_set"],
    }
    yield Table(["of", "SHA-256"], [*map(list, hashes.items()), [f"the ledger, at {length:,} records", head]])
    yield Code(specfiles.as_toml(without_traits(summary["spec"])), "toml")

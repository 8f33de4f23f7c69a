"""A report says all that a reviewer needs to weigh an experiment, the inconvenient parts included."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Literal

from graphstore.storage.database import Database
from jobs.ledger import chain
from jobs.reports import (
    answers,
    documents,
    figures,
    heat_maps,
    heat_plot,
    heat_text,
    hypotheses,
    paths,
    sentences,
    summaries,
    tables,
    tripwires,
)
from jobs.reports.documents import Block, Code, Heading, Paragraph, Picture
from jobs.reports.summary_types import Environment, ExperimentSummary
from jobs.reports.tables import Table
from jobs.wording import capitalised, counted, metric_title
from kernel.metrics import MAIN, UNSEEN
from kernel.questions import DEFAULT_EXAMPLES
from kernel.specs import specfiles
from kernel.specs.stored import StoredArm
from kernel.specs.versions import without_traits

FOREST = "Each difference with its interval. Dotted marks are margins, and hollow points are secondary hypotheses."
SWEEPS = (
    "Each cell is one arm, with its mean and SD over the seeds. The best cell is picked after the fact, so it is no "
    "verdict, and its score is likely to flatter it."
)
MAP_WIDTH = 110  # characters


def write(db: Database, experiment_id: str, format_: Literal["markdown", "html"]) -> str:
    summary = paths.without_paths(summaries.show(db, experiment_id))
    blocks = [
        *_opening(summary),
        *_verdicts(summary),
        *_tripwires(summary),
        *_sweeps(summary),
        *_results(db, summary),
        *_training(db, summary),
        *_runs(summary),
        *_notes(summary),
        *_frozen(db, summary),
    ]
    return documents.html(summary["id"], blocks) if format_ == "html" else documents.markdown(blocks)


def _opening(summary: ExperimentSummary) -> Iterator[Block]:
    yield Heading(summary["id"], 1)
    if summary["title"]:
        yield Paragraph(summary["title"])
    frozen = f"Registered at {summary['registered_at']} as {summary['hash'][:12]}. State: {summary['state']}."
    yield Paragraph(f"{sentences.design(summary['spec'])}. {frozen}")
    yield Paragraph(" ".join(sentences.notes(summary, in_full=True)))


def _verdicts(summary: ExperimentSummary) -> Iterator[Block]:
    if not summary["hypotheses"]:
        return
    yield Heading("Verdicts")
    for name, each in summary["hypotheses"].items():
        sentence = each["sentence"] or "Some of its runs have no result yet."
        yield Paragraph(sentence, hypotheses.headline(name, each), hypotheses.tone(each))
        for wire in each["tripwires"]:
            yield Paragraph(wire["detail"], f"{tripwires.heading(wire)}.", "tripwire")
    if plotted := figures.plotted(summary):
        yield Picture(FOREST, "\n\n".join(map(figures.forest_text, plotted)), partial(figures.forest, plotted, "svg"))
    yield tables.verdicts(summary)


def _tripwires(summary: ExperimentSummary) -> Iterator[Block]:
    yield Heading("Tripwires")
    finished = all(run["metrics"] for _, run in summaries.runs_of(summary))
    nothing = Paragraph("None fired." if finished else "None so far.")
    yield tables.fired_tripwires(summary) if summary["tripwires"] else nothing
    arms = summary["spec"]["arms"].values()
    if any(arm["traits"]["injects"] for arm in arms) and not any(arm["channel"] for arm in arms):
        yield Paragraph("No arm is fed the right answer, so a null result may mean that the injection carries nothing.")


def _sweeps(summary: ExperimentSummary) -> Iterator[Block]:
    if maps := heat_maps.headline(summary):
        yield Heading("Sweeps")
        yield Paragraph(SWEEPS)
    for each in maps:
        caption = f"{each.title}. {each.note}".strip()
        yield Picture(caption, heat_text.drawn(each, MAP_WIDTH), partial(heat_plot.draw, [each], "svg"))


def _results(db: Database, summary: ExperimentSummary) -> Iterator[Block]:
    yield Heading("Results")
    judged = summaries.headline_metrics(summary)
    for metric in dict.fromkeys(judged + summaries.measured_metrics(summary)):
        yield Heading(sentences.caption(summary, metric), 3)
        yield tables.by_seed(summary, metric, probes_as_rows=metric in judged)
    if any(UNSEEN in arm["mean"] for arm in summary["arms"].values()):
        yield Heading(sentences.caption(summary, UNSEEN), 3)
        yield tables.by_seed(summary, UNSEEN)
    if (errors := answers.errors_by_cause(db, summary)).rows:
        yield Heading("Wrong answers by cause, over all seeds", 3)
        yield errors
    if (by_tag := tables.by_tag(summary)).rows:
        yield Heading(f"{capitalised(metric_title(MAIN))} by tag", 3)
        yield by_tag
    if (shortcuts := tables.without_model(summary["baselines"], summary["split"])).rows:
        yield Heading("Shortcuts", 3)
        yield shortcuts
    if reach := sentences.reach(summary["questions"]):
        yield Paragraph(" ".join(reach))
    changed = {
        name: arm["mean"]["answers_changed"]
        for name, arm in summary["arms"].items()
        if "answers_changed" in arm["mean"]
    }
    if changed:
        shares = ", ".join(f"{name} {share:.0%}" for name, share in changed.items())
        yield Paragraph(f"The share of the answers that each control really changes: {shares}.")


def _training(db: Database, summary: ExperimentSummary) -> Iterator[Block]:
    yield Heading("Training")
    rows = []
    for name, arm in summary["spec"]["arms"].items():
        mean = summary["arms"][name]["mean"]
        parameters = f"{mean.get('parameters', 0):,.0f}" if mean else ""
        layers, worked = ", ".join(map(str, arm["layers"])), _worked_examples(summary, name)
        seen = f"{_examples(arm) + worked:,}"
        rows.append([name, arm["mechanism"], arm["control"], layers, parameters, seen, _supervision(arm, worked)])
    yield Table(["arm", "mechanism", "control", "layers", "trainable parameters", "examples seen", "labels used"], rows)
    if panels := figures.read_panels(db, summary):
        caption = f"{' and '.join(panels).capitalize()} by step, over every seed."
        yield Picture(caption, figures.training_text(panels), partial(figures.training, panels, "svg"))


def _worked_examples(summary: ExperimentSummary, name: str) -> int:
    """Count the worked examples in an arm's prompts. Those that it gets by default give way to a short context."""
    arm = summary["spec"]["arms"][name]
    if arm["examples"] is not None:
        return arm["examples"]
    is_prompted = "prompt_tokens" in summary["arms"][name]["mean"] or arm["traits"]["endpoint"]
    learns_the_format = arm["layers"] or arm["unfreeze"] or arm["lora"]
    return DEFAULT_EXAMPLES if is_prompted and summary["questions"]["free"] and not learns_the_format else 0


def _examples(arm: StoredArm) -> int:
    """Count each time that a run is shown a training question, in any stage."""
    through_model = bool(arm["layers"] or arm["unfreeze"] or arm["lora"]) or (
        arm["traits"]["trains"] and not arm["retriever"]
    )
    warmup = arm["traits"]["warmup_steps"] * arm["traits"]["warmup_batch_size"]
    return through_model * arm["train"]["steps"] * arm["train"]["batch_size"] + warmup


def _supervision(arm: StoredArm, worked: int) -> str:
    traits = arm["traits"]
    parts = [traits["supervision"]] * traits["trains"]
    parts += [f"{traits['warmup_steps']:,} warm-up steps train a part of it alone"] * bool(traits["warmup_steps"])
    at_most = "up to " if arm["examples"] is None else ""
    parts += [f"{at_most}{counted(worked, 'worked example')} in each prompt"] * bool(worked)
    parts += ["is given the right answer, in scoring too"] * bool(arm["channel"])
    return "; ".join(parts) or "none"


def _runs(summary: ExperimentSummary) -> Iterator[Block]:
    yield Heading("Runs")
    runs = summaries.runs_of(summary)
    if unsound := [[name, str(run["seed"]), run["state"]] for name, run in runs if run["state"] != "done"]:
        yield Paragraph("These runs diverged, failed or have not finished. A diverged one still counts in every mean.")
        yield Table(["arm", "seed", "state"], unsound)
    else:
        yield Paragraph(f"All {counted(len(runs), 'run')} finished, and none diverged.")
    if environments := Counter(_environment(run["environment"]) for _, run in runs if run["environment"]):
        rows = [[str(count), *cells] for cells, count in environments.items()]
        yield Table(["runs", "device", "precision", "code", "libraries"], rows)


def _environment(environment: Environment) -> tuple[str, ...]:
    version = "unknown"
    if code := environment.get("code"):
        version = (code["commit"] or "")[:12] or code["version"] or version
        version += f"{' with uncommitted changes' if code['dirty'] else ''} (fingerprint {code['fingerprint']})"
    return (
        environment["device"],
        environment["precision"],
        version,
        ", ".join(f"{name} {release}" for name, release in environment.get("libraries", {}).items()),
    )


def _notes(summary: ExperimentSummary) -> Iterator[Block]:
    if summary["notes"] or summary["tags"]:
        yield Heading("Notes")
        yield Paragraph("These were added after registration, and are no part of the frozen record.")
    if summary["tags"]:
        yield Paragraph(", ".join(summary["tags"]), "Tags:")
    for note in summary["notes"]:
        yield Paragraph(note["text"], f"{sentences.dated(note)}:")


def _frozen(db: Database, summary: ExperimentSummary) -> Iterator[Block]:
    length, head = chain.head(db)
    yield Heading("What was frozen")
    hashes = {
        "experiment": summary["hash"],
        "graph snapshot": summary["snapshot"],
        "questions": summary["question_set"],
    }
    yield Table(["of", "SHA-256"], [*map(list, hashes.items()), [f"the ledger, at {length:,} records", head]])
    yield Code(specfiles.as_toml(without_traits(summary["spec"])), "toml")

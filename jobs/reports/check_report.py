"""This module words what checking a spec found, for both the command and the app."""

from collections.abc import Iterator

from jobs.reports import sentences, tables
from jobs.reports.summary_types import Check, CostEstimate
from jobs.wording import aligned, counted, time_left, topic_entities, wrapped

INDENT = "   "
MOST_SHOWN = 26  # options or accepted answers of a sample


def body(check: Check, width: int) -> str:
    """Return the whole report but its warnings, wrapped to `width` columns."""
    return "\n".join([*_questions(check, width), *_cost(check["estimate"], width), *_power(check, width)])


def warnings(check: Check) -> list[str]:
    return [f"Warning: {warning}" for warning in check["warnings"]]


def _questions(check: Check, width: int) -> Iterator[str]:
    sizes = check["questions"]
    yield f"{check['id']} is valid{', and registered' if check['registered'] else ''}."
    if not check["spec"]["hypotheses"]:
        yield "It has no hypotheses, so it is a pilot, and is scored on the dev split."
    yield wrapped(f"{sentences.design(check['spec'])} ({check['snapshot'][:12]}).", width)
    counts = {"train": sizes["train"], "dev": sizes["dev"], "test": sizes["test"]}
    yield f"\nQuestions: {', '.join(f'{count:,} {split}' for split, count in counts.items() if count)}."
    if reach := sentences.reach(check):
        yield wrapped(" ".join(reach), width)
    if check["file"]:
        yield wrapped(sentences.question_file(check["file"]), width)
    for sample in check["samples"]:
        marked = [f"[{each}]" if index == sample["answer"] else each for index, each in enumerate(sample["options"])]
        yield ""
        yield from (wrapped(line, width, INDENT) for line in sample["text"].splitlines())
        yield wrapped(" | ".join(marked[:MOST_SHOWN] + ["…"] * (len(marked) > MOST_SHOWN)), width, 2 * INDENT)
    if (shortcuts := tables.without_model(check["baselines"], "dev")).rows:
        yield ""
        yield from aligned([shortcuts.header, *shortcuts.rows])


def _cost(estimate: CostEstimate | None, width: int) -> Iterator[str]:
    if estimate:
        duration = time_left(estimate["seconds"]).removesuffix(" left")
        memory = f"at least {estimate['memory_bytes'] / 1e9:.1f} GB of memory"
        cache = f"{estimate['cache_bytes'] / 1e9:.1f} GB of cache that can go to disk"
        yield f"\nRough cost on {estimate['device']} in {estimate['precision']}:"
        yield wrapped(f"{duration}, and {memory}, plus {cache}", width, INDENT)
        for model, engine in estimate["engines"].items():
            yield wrapped(f"The engine's path for {model} is {engine}.", width, INDENT)


def _power(check: Check, width: int) -> Iterator[str]:
    if check["detectable"]:
        design = f"{counted(len(check['spec']['seeds']), 'seed')}, {topic_entities(check['sources'])}"
        yield ""
        yield wrapped(f"Minimum detectable effect at 80% power ({design}):", width)
        gains = {name: f"{gain:.2f}" if gain < 1 else "out of reach" for name, gain in check["detectable"].items()}
        yield wrapped(", ".join(f"{name} {gain}" for name, gain in gains.items()), width, INDENT)

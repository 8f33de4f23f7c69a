"""A user's own metric: a function that scores one answer.

The trainer calls it, and its values are stored with each question's score. So verdicts and views never run it.
"""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

from graphstore.errors import InputError
from kernel.metrics.metric import Metric, Questions, no_floor, unseen_disagreement
from kernel.predictions import NOT_FINITE, Choices, Generations
from kernel.questions import Question, unframed
from kernel.usercode.parts import Part

PARAMETERS = ("question", "answer", "answers", "accepted", "tags")  # of which it names those that it wants


def metric(name: str, traits: Mapping[str, Any]) -> Metric:
    """Return the metric that reads the stored values, given what its function declared at registration."""
    least = -math.inf if traits["least"] is None else traits["least"]
    most = math.inf if traits["most"] is None else traits["most"]

    def floor(predictions: Choices | Generations, questions: Questions, alpha: float) -> float:
        return (most - least) * unseen_disagreement(predictions, questions, alpha)

    return Metric(
        name,
        "A metric of the user's own.",
        reads=(Choices, Generations),
        per_question=lambda predictions, questions: (predictions.own or {}).get(name),
        higher_is_better=traits["higher_is_better"],
        range=(least, most),
        least_half_width=floor if math.isfinite(most - least) else no_floor,
        headline=True,
    )


def declared(part: Part) -> dict[str, Any]:
    """Read the function's direction and range, which are its attributes. An open end of the range is None."""
    from kernel.usercode import loading

    function = loading.function(part)
    parameters = inspect.signature(function).parameters
    required = {name for name, each in parameters.items() if each.default is each.empty}
    if required - set(PARAMETERS) or not parameters.keys() & set(PARAMETERS):
        raise InputError(
            f"The metric {part.reference} takes ({', '.join(parameters)}). Name its parameters from these: "
            f"{', '.join(PARAMETERS)}."
        )
    higher, bounds = getattr(function, "higher_is_better", True), getattr(function, "range", (0, 1))
    is_pair = isinstance(bounds, tuple | list) and len(bounds) == 2 and all(isinstance(each, Real) for each in bounds)
    if not isinstance(higher, bool) or not is_pair or not bounds[0] < bounds[1]:
        raise InputError(
            f"The metric {part.reference} has higher_is_better = {higher!r} and range = {bounds!r}. Give True or "
            "False, and the least and the most value, such as (0, math.inf)."
        )
    least, most = (float(each) if math.isfinite(each) else None for each in bounds)
    return {"higher_is_better": higher, "least": least, "most": most}


def values(part: Part, bounds: tuple[float, float], made: Choices | Generations, questions: Questions) -> list[float]:
    """Call the function on each answer."""
    from kernel.usercode import loading

    function, (least, most), found = loading.function(part), bounds, []
    wanted = [name for name in PARAMETERS if loading.takes(function, name)]
    for given in _arguments(made, questions):
        with loading.calling(part, f" on the answer {given['answer']!r}"):
            value = function(**{name: given[name] for name in wanted})
        is_number = hasattr(value, "__float__") and not getattr(value, "ndim", 0)  # numpy's and torch's too
        if not is_number or not math.isfinite(value) or not least <= value <= most:
            raise InputError(
                f"For the answer {given['answer']!r}, the metric {part.reference} returned {loading.shown(value)}. It "
                f"must return a finite number from {least:g} to {most:g}. `{part.name}.range` sets those ends."
            )
        found.append(float(value))
    return found


def _arguments(made: Choices | Generations, questions: Questions) -> Iterator[dict[str, Any]]:
    for item, question in enumerate(questions):
        if isinstance(made, Choices):
            text = "" if made.choices[item] == NOT_FINITE else question.options[made.choices[item]]
            answers: Sequence[str] = [text]
        else:
            text = made.texts[item]
            answers = made.sets[item].first if made.sets else [text]
        asked = {"question": unframed(question.text), "accepted": _accepted(question), "tags": list(question.tags)}
        yield asked | {"answer": text, "answers": list(answers)}


def _accepted(question: Question) -> list[str]:
    return list(question.options) if question.free else [question.options[question.answer]]


def try_out(part: Part, bounds: tuple[float, float], questions: Questions) -> None:
    """Call it on a right answer and on a wrong one, so that a fault shows before any run is paid for."""
    for question in questions[:3]:
        wrong = "" if question.free else question.options[question.answer - 1]
        values(part, bounds, Generations([_accepted(question)[0], wrong], [0, 0], [True, False]), [question] * 2)

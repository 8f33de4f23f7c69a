"""This module says whether two arms, or two hypotheses, differ only in details that would not change the result."""

import ast
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from kernel.specs.spec import Hypothesis, Spec
from kernel.usercode.parts import ARM_KEYS, Part

TRAINING_FACTOR = 3  # amounts and rates of training that are within this factor of each other are alike
OTHER_FACTOR = 1.25  # and so are other numbers within this one
SAME_CODE = 0.9
TRAINING_KEYS = {"train", "warmup_steps", "warmup_batch_size", "train_items"}
NO_MATTER = {"probes", "traits", "packs", "revision", "source"}


def same_target(ours: Spec, target: str, theirs: Spec, other: str) -> bool:
    """Compare two arms, or the same probe of two arms, whatever their names."""
    (name, _, probe), (other_name, _, other_probe) = target.partition(":"), other.partition(":")
    return (
        probe == other_probe
        and _alike(_settings(ours, name), _settings(theirs, other_name), OTHER_FACTOR)
        and all(
            _same_code(ours.channel_of(name).part(key), theirs.channel_of(other_name).part(key)) for key in ARM_KEYS
        )
    )


def same_hypothesis(ours: Spec, one: Hypothesis, theirs: Spec, other: Hypothesis) -> bool:
    terms = {"test", "metric", "margin", "bound"}
    return one.model_dump(include=terms) == other.model_dump(include=terms) and all(
        same_target(ours, a, theirs, b) for a, b in zip(one.targets, other.targets, strict=True)
    )


def _settings(spec: Spec, name: str) -> dict[str, Any]:
    arm = spec.channel_of(name)
    settings = arm.model_dump(exclude=NO_MATTER if arm.traits.trains else NO_MATTER | {"train"})
    return settings | {
        **{key: getattr(arm, key).rpartition(":")[2] for key in ARM_KEYS},  # a user's own, in whatever file
        "channel": bool(arm.channel),
        "model": spec.backbone_of(name).model if arm.traits.uses_model else "",
        "train_items": arm.traits.trains and spec.task.get("train_items"),
    }


def _alike(a: Any, b: Any, factor: float) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return all(_alike(a[k], b[k], TRAINING_FACTOR if k in TRAINING_KEYS else factor) for k in a.keys() & b.keys())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(_alike(x, y, factor) for x, y in zip(a, b, strict=True))
    if type(a) in (int, float) and type(b) in (int, float):
        return bool(a * b >= 0 and max(abs(a), abs(b)) <= factor * min(abs(a), abs(b)) * (1 + 1e-9))
    return bool(a == b) or (factor == TRAINING_FACTOR and None in (a, b))


def _same_code(one: str | Part, other: str | Part) -> bool:
    """Compare two parts' files one by one. Comments and layout do not count."""
    if isinstance(one, str) or isinstance(other, str):
        return one == other
    if one.code == other.code:
        return True
    ours, theirs = (
        {"" if name == code.entry else name: _words(name, text) for name, text in code.files.items()}
        for code in (one.code, other.code)
    )
    shared = sum(
        (len(a) + len(b)) * (a == b or SequenceMatcher(None, a, b, autojunk=False).ratio())
        for a, b in ((ours[name], theirs[name]) for name in ours.keys() & theirs.keys())
    )
    return shared >= SAME_CODE * sum(map(len, [*ours.values(), *theirs.values()]))


def _words(name: str, text: str) -> list[str]:
    with suppress(SyntaxError):
        text = ast.unparse(ast.parse(text)) if name.endswith(".py") else text
    return text.split()

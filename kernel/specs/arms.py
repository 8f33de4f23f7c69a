"""Arms as written, with `like`, `sweep` and loose keys, to arms with every setting in its place."""

import re
from collections.abc import Iterator
from itertools import product

from graphstore.controls import CONTROLS
from graphstore.errors import InputError
from kernel.mechanisms import MECHANISMS, own
from kernel.mechanisms.mechanism import Mechanism
from kernel.specs.settings import Settings, choice, parse
from kernel.specs.spec import Arm, Text, Train
from kernel.specs.specfiles import Written, merged
from kernel.tasks.questions import Task

MOST_ARMS = 10_000
KNOWN_KEYS = (*Arm.model_fields, *Train.model_fields, "like", "sweep")


def resolve_arms(tables: Written, train: Train, task: Task) -> dict[str, Arm]:
    flat: dict[str, Written] = {}
    for name in tables:
        for swept, table in _sweep(name, _inherited(tables, name)):
            if swept in flat:
                raise InputError(f"Two arms would be named {swept!r}. Rename one, or drop a repeated value.")
            if len(flat) == MOST_ARMS:
                raise InputError(f"arms.{name}.sweep makes over {MOST_ARMS:,} arms. Sweep fewer values.")
            flat[swept] = table
    if task.mechanism:
        return {name: _arm_of_runner(f"arms.{name}", table, train, task) for name, table in flat.items()}
    return {name: _arm(name, flat, train) for name in flat}


def _arm_of_runner(where: str, table: Written, train: Train, task: Task) -> Arm:
    """With no language model to inject into, an arm is its training and its options."""
    choice(table.get("mechanism", task.mechanism), [task.mechanism], f"{where}.mechanism")
    overrides = {key: value for key, value in table.items() if key in Train.model_fields}
    rest = {key: value for key, value in table.items() if key not in overrides and key != "mechanism"}
    options = parse(task.arm_options, rest, where, also_known=[*Train.model_fields, "like", "sweep"]).model_dump()
    return Arm(mechanism=task.mechanism, train=parse(Train, train.model_dump() | overrides, where), options=options)


def _inherited(tables: Written, name: str, trail: tuple[str, ...] = ()) -> Written:
    """The arm's keys, flat, over those of the arm that it is `like` or the oracle of."""
    if name in trail:
        raise InputError(f"Arms refer to each other in a cycle: {' → '.join([*trail, name])}.")
    if not isinstance(tables[name], dict):
        raise InputError(f"arms.{name} must be a table, such as [arms.{name}], not {tables[name]!r}.")
    table = dict(tables[name])
    for key in ("train", "options"):
        if isinstance(table.get(key), dict):
            table = table.pop(key) | table
    if "like" in table:
        parent = _inherited(tables, choice(table.pop("like"), tables, f"arms.{name}.like"), (*trail, name))
        return merged(parent, table)
    if table.get("mechanism") == "oracle":
        parent = _inherited(tables, choice(table.get("channel"), tables, f"arms.{name}.channel"), (*trail, name))
        if "sweep" in parent or parent.get("mechanism") in ("none", "text", "oracle") or parent.get("text"):
            raise InputError(f"arms.{name}.channel must name one arm that injects a graph.")
        return parent | {"control": "none", "probes": []} | table
    return table


def _sweep(name: str, table: Written) -> Iterator[tuple[str, Written]]:
    """One arm per combination, named like "core.layers-15"."""
    sweep = table.pop("sweep", {})
    if not isinstance(sweep, dict) or not all(isinstance(values, list) and values for values in sweep.values()):
        raise InputError(f"arms.{name}.sweep holds a list for each key, such as {{layers = [[2], [15]]}}.")
    for values in product(*sweep.values()):
        chosen = dict(zip(sweep, values, strict=True))
        labels = [f"{key}-{'_'.join(re.findall(r'[A-Za-z0-9.-]+', str(v)))}" for key, v in chosen.items()]
        yield ".".join([name, *labels]), table | chosen


def _mechanism(table: Written, where: str) -> type[Mechanism] | None:
    if "mechanism" not in table:  # a misspelt key explains that better than a missing one
        parse(Arm, {k: v for k, v in table.items() if k not in Train.model_fields}, where, also_known=KNOWN_KEYS)
    if isinstance(table.get("source"), str) and table["source"]:
        return own.load(str(table["mechanism"]), table["source"])
    return MECHANISMS.get(choice(table["mechanism"], ["none", "text", "oracle", *MECHANISMS], f"{where}.mechanism"))


def _arm(name: str, tables: dict[str, Written], train: Train) -> Arm:
    where, table = f"arms.{name}", tables[name]
    oracle = table.get("mechanism") == "oracle"
    if table.get("channel") and not oracle:
        raise InputError(f'{where}.channel is only for mechanism = "oracle".')
    channel = tables[choice(table.get("channel"), tables, f"{where}.channel")] if oracle else table
    mechanism = _mechanism(channel, where)
    fields = {key: value for key, value in table.items() if key in Arm.model_fields}
    overrides = {key: value for key, value in table.items() if key in Train.model_fields}
    rest = {key: value for key, value in table.items() if key not in fields and key not in overrides}
    if table["mechanism"] == "text":
        fields["text"], rest = fields.get("text") or rest, rest if fields.get("text") else {}
    if fields.get("text") is not None:
        place = where if table["mechanism"] == "text" else f"{where}.text"
        fields["text"] = parse(Text, fields["text"], place, also_known=KNOWN_KEYS)
    if table.get("source"):
        own.check_options(channel["mechanism"], table["source"], rest, where)
        fields = {"packs": False} | fields
    parts = {
        "train": parse(Train, train.model_dump() | overrides, where),
        "options": parse(mechanism.Options if mechanism else Settings, rest, where, also_known=KNOWN_KEYS).model_dump(),
    }
    arm = parse(Arm, (mechanism.arm_defaults if mechanism else {}) | parts | fields, where)
    choice(arm.control, CONTROLS, f"{where}.control")
    if mechanism is None and (arm.layers or arm.gate != "learned" or (arm.control != "none" and not arm.text)):
        raise InputError(f"{where} injects nothing, so it takes no layers, gate or control. Give it a mechanism.")
    if channel["mechanism"] == "soft-prompt" and arm.positions != "all":
        raise InputError(f'{where}: a soft prompt is part of the prompt, so it needs positions = "all".')
    if arm.gate_ramp and arm.gate == "learned":
        raise InputError(f"{where}.gate_ramp opens a pinned gate. Add one, such as gate = 1.0.")
    return arm

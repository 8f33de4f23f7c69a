"""Arms as written, with `like` and `sweep`, to flat tables that each arm's system then checks."""

import re
from collections.abc import Iterator, Mapping
from itertools import product

from graphstore.controls import INTACT
from graphstore.errors import InputError
from kernel.specs.settings import choice, parse
from kernel.specs.spec import Arm, Train
from kernel.specs.specfiles import Written, merged
from kernel.systems import OWN_SYSTEM, SYSTEMS
from kernel.systems.system import ArmDraft
from kernel.tasks.task import Task
from kernel.usercode.parts import Code, Part

MOST_ARMS = 10_000


def resolve_arms(tables: Written, train: Train, task: Task, code: Mapping[str, Code]) -> dict[str, Arm]:
    flat: dict[str, Written] = {}
    for name in tables:
        for swept, table in _sweep(name, _inherited(tables, name)):
            if swept in flat:
                raise InputError(f"Two arms would be named {swept!r}. Rename one, or drop a repeated value.")
            if len(flat) == MOST_ARMS:
                raise InputError(f"arms.{name}.sweep makes over {MOST_ARMS:,} arms. Sweep fewer values.")
            flat[swept] = table
    return {name: _arm(f"arms.{name}", table, train, task, flat, code) for name, table in flat.items()}


def _arm(
    where: str, table: Written, train: Train, task: Task, others: dict[str, Written], code: Mapping[str, Code]
) -> Arm:
    suited = [name for name, system in SYSTEMS.items() if system.form == task.form]
    overrides = {key: value for key, value in table.items() if key in Train.model_fields}
    keys = {key: value for key, value in table.items() if key not in overrides and key != "system"}
    own_train, name = parse(Train, train.model_dump(exclude_unset=True) | overrides, where), table.get("system")
    draft = ArmDraft(where, name or suited[0], keys, own_train, task, others, code)
    system = OWN_SYSTEM if isinstance(draft.part("system", draft.system, SYSTEMS), Part) else SYSTEMS[draft.system]
    if system.form != task.form:
        raise InputError(f"{where}.system = {name!r} cannot answer {task.kind} questions. Use {' or '.join(suited)}.")
    return system.arm(draft).model_copy(update={"system": draft.system})


def _inherited(tables: Written, name: str, trail: tuple[str, ...] = ()) -> Written:
    """Return the arm's keys, over those of the arm that it is `like` or whose `channel` it uses."""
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
    if table.get("channel"):
        parent = _inherited(tables, choice(table["channel"], tables, f"arms.{name}.channel"), (*trail, name))
        if "sweep" in parent:
            raise InputError(f"arms.{name}.channel must name one arm that injects a graph.")
        return parent | {"control": INTACT, "probes": []} | table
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

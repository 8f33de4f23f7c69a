"""A new spec to edit, with each key explained by the docstring of the field that it sets."""

import re
import textwrap
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic.fields import FieldInfo

from graphstore.controls import check_applies
from graphstore.errors import InputError, suggestion
from graphstore.graph import Graph
from graphstore.storage import snapshots
from graphstore.storage.database import Database
from jobs.ledger import experiments, registration
from kernel import resolution
from kernel.mechanisms import MECHANISMS
from kernel.retrievers import RETRIEVERS
from kernel.specs import specfiles
from kernel.specs.settings import Settings, choice, parse
from kernel.specs.spec import FRESH_TINY, Arm, Backbone, Features, Hypothesis, Spec, Train
from kernel.specs.specfiles import Written
from kernel.tasks import TASKS, task_of
from kernel.tasks.sizing import fit_to_graph
from kernel.tasks.task import TooFewQuestions

BLANK: Written = {
    "seeds": [0, 1, 2],
    "graph": "canonical",
    "task": {"kind": "two-hop"},
    "arms": {
        "base": {"mechanism": "none"},
        "core": {"mechanism": "core"},
        "core-rewired": {"like": "core", "control": "rewired"},
        "oracle": {"mechanism": "oracle", "channel": "core"},
    },
    "hypotheses": {"H1": {"claim": "The real graph beats a rewired one", "arm": "core", "versus": "core-rewired"}},
}
FILLED_IN = ("train", "options", "retrieval", "source", "traits")  # of an arm, from its other keys
HEADER = """\
# Lines that start with "#:" show defaults. Remove the mark to change one.
#
#   kg exp check {id}.toml           sample questions, cost and power
#   kg exp pilot {id}.toml           try it on the dev split, as often as you like
#   kg jobs submit {id}.toml --wait  freeze it for good, and run it on the test split"""


def new(
    db: Database | None,
    spec_id: str,
    source: str | None,
    graph: str | None,
    say: Callable[[str], None],
    kind: str | None = None,
    data: Path | None = None,
) -> str:
    """The text of a spec: blank, or a copy of a built-in, a registered experiment or a file, fitted to its graph."""
    parse(Spec, {"id": spec_id, "task": {}, "arms": {"base": Arm(mechanism="none")}, "hypotheses": {}}, "")
    if db and experiments.find(db, spec_id):
        raise InputError(f"{spec_id} is registered already. Choose another id, and copy it with --from {spec_id}.")
    written = BLANK
    if source:
        written = registration.written_as(db, source, data=data)
        written = {key: value for key, value in written.items() if key != "supersedes"}
        if path := specfiles.builtin().get(source):  # with its profiles, and never a fitted copy
            whole = tomllib.loads(path.read_text(encoding="utf-8"))
            written = whole | {"task": written["task"]} if whole.pop("data", None) else whole
        else:
            resolution.resolve(written | {"id": spec_id})  # a fault is reported, and not copied
    graphs, own = snapshots.names(db) if db else {}, written.get("graph", BLANK["graph"])
    name = graph or str(next(iter(graphs)) if len(graphs) == 1 else own)
    written = written | {"id": spec_id, "graph": name}
    if kind:
        fields = TASKS[choice(kind, TASKS, "--task")].model_fields
        written["task"] = {key: value for key, value in written["task"].items() if key in fields} | {"kind": kind}
    if name != own:
        written.pop("title", None)  # it spoke of the other graph
    if db and (graph or name in graphs):
        loaded = snapshots.load(db, snapshots.resolve(db, name))
        written |= {"task": _fitted(written["task"], loaded, say)} | _applicable(written, loaded, say)
    else:
        others = f" To use one that you have, give --graph. {suggestion(name, graphs)}" if graphs else ""
        say(f"There is no graph named {name!r} yet, so the task's size is not fitted to it.{others}")
    return "\n\n".join([HEADER.format(id=spec_id), *_sections(written)]) + "\n"


def _fitted(table: Written, graph: Graph, say: Callable[[str], None]) -> Written:
    """Without the filters that do not suit the graph, and no larger than it can give."""
    try:
        fitted = fit_to_graph(table, graph)
    except InputError as error:
        fields = type(task_of(table)).model_fields
        filters = [key for key in table if isinstance(table[key], list | str) and not fields[key].is_required()]
        for key in filters:
            too_narrow = isinstance(error, TooFewQuestions) and isinstance(table[key], list)
            if key != "kind" and (too_narrow or f"task.{key}" in str(error)):
                say(f"Left out task.{key} = {table[key]!r}, which does not suit this graph.")
                return _fitted({other: value for other, value in table.items() if other != key}, graph, say)
        raise
    if fitted != table:
        say(f"Cut the task to what the graph gives: {fitted['train_items']} training and {fitted['eval_items']} test.")
    return fitted


def _applicable(written: Written, graph: Graph, say: Callable[[str], None]) -> Written:
    """The arms whose controls mean something on this graph, and the hypotheses about them."""
    arms, dropped = {}, set()
    for name, arm in written.get("arms", {}).items():
        try:
            check_applies(arm.get("control", "none"), graph)
        except InputError as error:
            say(f"Left out the arm {name}. {error}")
            dropped.add(name)
        if {name, arm.get("like")} & dropped:
            dropped.add(name)
        else:
            arms[name] = arm
    hypotheses = {
        name: hypothesis
        for name, hypothesis in written.get("hypotheses", {}).items()
        if not {hypothesis.get(side, "").partition(":")[0] for side in ("arm", "versus")} & dropped
    }
    return {"arms": arms, "hypotheses": hypotheses}


def _sections(written: Written) -> Iterator[str]:
    task = type(task_of(written["task"]))
    tables: dict[str, type[Settings]] = {"backbone": Backbone, "features": Features, "task": task, "train": Train}
    nested = {*tables, "arms", "hypotheses", "profiles", "traits", "method"}
    top = {key: field for key, field in Spec.model_fields.items() if key not in nested}
    yield "\n".join(_keys({key: value for key, value in written.items() if key not in nested}, top))
    for name, kind in tables.items():
        # An empty [features] would displace the default that goes with "fresh-tiny".
        if name != "features" or name in written or written.get("backbone", {}).get("model") != FRESH_TINY:
            yield "\n".join([f"[{name}]", *_keys(written.get(name, {}), kind.model_fields)])
    explained: set[str] = set()  # each key is explained at the first arm that takes it
    for name, arm in written.get("arms", {}).items():
        fields: dict[str, FieldInfo] = {}
        if (mechanism := MECHANISMS.get(arm.get("mechanism"))) and arm["mechanism"] not in explained:
            if not explained:
                fields |= {key: field for key, field in Arm.model_fields.items() if key not in FILLED_IN}
            fields |= RETRIEVERS[mechanism.retriever].Options.model_fields | mechanism.Options.model_fields
            explained.add(arm["mechanism"])
        yield "\n".join([f"[arms.{_key(name)}]", *_keys(arm, fields)])
    for index, (name, hypothesis) in enumerate(written.get("hypotheses", {}).items()):
        fields = Hypothesis.model_fields | {"primary": _PRIMARY} if index == 0 else {}
        yield "\n".join([f"[hypotheses.{_key(name)}]", *_keys(hypothesis, fields)])
    if not written.get("hypotheses"):
        yield "[hypotheses]"
    if "profiles" in written:
        yield tomli_w.dumps({"profiles": written["profiles"]}).strip()


_PRIMARY = FieldInfo(default=True, description=Hypothesis.model_fields["primary"].description)


def _keys(table: Written, fields: Mapping[str, FieldInfo]) -> Iterator[str]:
    """What the table sets, then the defaults that it leaves."""
    for key in [*(key for key in fields if key in table), *(key for key in table if key not in fields)]:
        yield _explained(f"{_key(key)} = {_value(table[key])}", fields.get(key))
    for key, field in fields.items():
        if key not in table and not field.is_required():
            default = field.get_default(call_default_factory=True)
            yield _explained(f"#: {key} = {'…' if default is None else _value(default)}", field)


def _explained(line: str, field: FieldInfo | None) -> str:
    if field is None or not field.description:
        return line
    start, below = f"{line:<34}  # ", f"{'':<36}# "
    first, *rest = textwrap.wrap(field.description, 82, break_on_hyphens=False)
    return "\n".join([start + first, *(below + part for part in rest)])


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    """On one line, which tomli-w does not do for lists and tables."""
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {_value(each)}" for key, each in value.items()) + "}"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()

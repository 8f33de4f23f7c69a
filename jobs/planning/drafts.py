"""This module writes a new spec to edit, with each key explained by the docstring of the field that it sets."""

import os
import re
import textwrap
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic.fields import FieldInfo

from graphstore.errors import InputError, suggestion
from graphstore.graph import Graph
from graphstore.storage import disk, snapshots
from graphstore.storage.database import Database
from jobs.ledger import experiments, notes, registration
from jobs.planning import copied_code, fitting
from jobs.wording import counted
from kernel import resolution
from kernel.mechanisms import MECHANISMS
from kernel.retrievers import RETRIEVERS
from kernel.specs import specfiles
from kernel.specs.settings import Settings, parse
from kernel.specs.spec import FRESH_TINY, Arm, Backbone, Features, Hypothesis, Spec, Train
from kernel.specs.specfiles import Written
from kernel.tasks import DEFAULT_TASK, task_of

BLANK: Written = {"seeds": [0, 1, 2], "graph": snapshots.CANONICAL, "task": {"kind": DEFAULT_TASK}}
FILLED_IN = ("train", "options", "retrieval", "source", "traits")  # of an arm, from its other keys
HEADER = """\
# Lines that start with "#:" show defaults. Remove the mark to change one.
#
#   kg exp check {id}.toml           sample questions, cost and power
#   kg exp pilot {id}.toml           try it on the dev split, as often as you like
#   kg jobs submit {id}.toml --wait  freeze it for good, and run it on the test split"""


class _NoGraphError(Exception):
    """A spec can be written before its graph is imported."""


def write(
    db: Database | None,
    spec_id: str,
    path: Path,
    say: Callable[[str], None],
    *,
    source: str | None = None,
    graph: str | None = None,
    kind: str | None = None,
    questions: Path | None = None,
    task: Written | None = None,
    data: Path | None = None,
    begin: Callable[[str], None] = lambda stage: None,
) -> None:
    """Write a new spec to a file that does not exist yet.

    `task` holds keys of its [task] table. `begin` is told of each stage that is slow on a large graph.
    """
    if path.exists():
        raise InputError(f"{path} exists already. Choose another id, or name a file with --out.")
    given = dict(task or {})
    if questions:
        given[fitting.QUESTIONS] = os.path.relpath(questions.expanduser().resolve(), path.parent.resolve())
    text = new(db, spec_id, source, graph, say, kind, data, given, path.parent, begin)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def new(
    db: Database | None,
    spec_id: str,
    source: str | None,
    graph: str | None,
    say: Callable[[str], None],
    kind: str | None = None,
    data: Path | None = None,
    task: Written | None = None,
    folder: Path = Path(),
    begin: Callable[[str], None] = lambda stage: None,
) -> str:
    """Return the text of a new spec, or of a copy of a built-in, an experiment or a file, fitted to its graph.

    `folder` is where the spec will be kept. The copy names the user's own files from there, and holds no code.
    """
    parse(Spec, {"id": spec_id, "task": {}, "arms": {"base": Arm(mechanism="none")}, "hypotheses": {}}, "")
    if db:
        experiments.check_not_removed(db, spec_id)
    if db and experiments.find(db, spec_id):
        raise InputError(f"{spec_id} is registered already. Choose another id, and copy it with --from {spec_id}.")
    written, restored = BLANK, dict[Path, str]()
    if source:
        written = registration.written_as(db, source, data=data)
        written = {key: value for key, value in written.items() if key != "supersedes"}
        if path := specfiles.builtin().get(source):  # with its profiles, and never a fitted copy
            whole = tomllib.loads(path.read_text(encoding="utf-8"))
            written = whole | {"task": written["task"]} if whole.pop("data", None) else whole
        else:
            resolution.resolve(written | {"id": spec_id})  # a fault is reported, and not copied
            written, restored = copied_code.by_file(written, source, spec_id, folder, say)
    if db and source and not graph and notes.of(db, source)["imported_at"]:
        graph = experiments.get(db, source).snapshot[:16]  # Its graph's name is the sender's.
    graphs, own = snapshots.names(db) if db else {}, written.get("graph", BLANK["graph"])
    name = graph or str(next(iter(graphs)) if len(graphs) == 1 else own)
    written = written | {"id": spec_id, "graph": name}
    if kind or task or not source:
        written = fitting.with_task(written, kind, task or {}, say)
    if name != own:
        written.pop("title", None)  # it spoke of the other graph

    def load(wanted: str) -> Graph:
        if not db or not (graph or wanted in graphs):
            raise _NoGraphError(wanted)
        begin("Loading the graph")
        loaded = snapshots.load(db, snapshots.resolve(db, wanted))
        begin(f"Fitting the task to {counted(len(loaded.edges), 'edge')}")
        return loaded

    try:
        written = fitting.to_graph(written, task_of(written["task"]).graph_from(name, load), folder, task or (), say)
    except _NoGraphError as missing:
        others = f" To use one that you have, give --graph. {suggestion(name, graphs)}" if graphs else ""
        say(f"There is no graph named {missing.args[0]!r} yet, so the task's size is not fitted to it.{others}")
    text = "\n\n".join([HEADER.format(id=spec_id), *_sections(written)]) + "\n"
    for path, content in restored.items():
        disk.write_whole(path, [content.encode()])
    return text


def _sections(written: Written) -> Iterator[str]:
    task = type(task_of(written["task"]))
    tables: dict[str, type[Settings]] = {"backbone": Backbone, "features": Features, "task": task, "train": Train}
    nested = {*tables, "arms", "hypotheses", "profiles", "traits", "method", "code", "metric_traits"}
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
    """Yield what the table sets, then the defaults that it leaves."""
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
    """Write a value on one line, which tomli-w does not do for lists and tables."""
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {_value(each)}" for key, each in value.items()) + "}"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").strip()

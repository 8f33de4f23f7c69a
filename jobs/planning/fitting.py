"""This module fits a new spec to its task and its graph, so that `kg exp check` accepts it as it is written."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from graphstore.controls import check_applies
from graphstore.errors import InputError
from graphstore.graph import Graph
from jobs.ledger import places
from kernel import resolution
from kernel.specs import specfiles
from kernel.specs.settings import choice
from kernel.specs.specfiles import Written
from kernel.tasks import TASKS, task_of
from kernel.tasks.sizing import fit_to_graph
from kernel.tasks.task import TooFewQuestions
from kernel.usercode.parts import is_reference

Say = Callable[[str], None]
QUESTIONS = "path"  # the key under which a task takes a user's own questions


def takes_questions() -> dict[str, bool]:
    """Return each kind of task, and whether it needs a file of questions."""
    return {kind: QUESTIONS in t.model_fields and t.model_fields[QUESTIONS].is_required() for kind, t in TASKS.items()}


def with_task(written: Written, kind: str | None, given: Written, say: Say) -> Written:
    """Give a spec another kind of task, or the `given` keys. It keeps its arms if they can answer that task."""
    own = written["task"]
    if not kind and QUESTIONS in given and QUESTIONS not in TASKS[own["kind"]].model_fields:
        kind = next(name for name, needs in takes_questions().items() if needs)
    kind = choice(kind or own["kind"], TASKS, "--task")
    table = {"kind": kind} | given
    if QUESTIONS in given and QUESTIONS not in TASKS[kind].model_fields:
        raise InputError(f"A {kind} task makes its own questions. Leave out --questions, or --task.")
    kept = {key: value for key, value in own.items() if key in TASKS[kind].model_fields and key not in table}
    if QUESTIONS in given:
        kept.pop("sha256", None)  # which was that of other questions
    elif QUESTIONS in kept:
        table[QUESTIONS] = kept[QUESTIONS]
    elif takes_questions()[kind]:
        raise InputError(f"A {kind} task asks your own questions. Name their file or folder with --questions.")
    task_of(table)
    table |= {key: value for key, value in kept.items() if _passes(task_of, table | {key: value})}
    changed = written | {"task": table}
    if "arms" not in written:
        return changed | TASKS[kind].starter
    if kind == own["kind"]:
        return changed
    changed.pop("title", None)
    if _passes(resolution.validate, {key: value for key, value in changed.items() if key != "profiles"}):
        return changed
    say(f"The copy's arms and hypotheses do not suit {kind} questions, so it has that task's usual ones.")
    return {key: value for key, value in changed.items() if key not in ("train", "profiles")} | TASKS[kind].starter


def _passes(check: Callable[[Written], object], table: Written) -> bool:
    try:
        check(table)
    except InputError:
        return False
    return True


def to_graph(written: Written, graph: Graph, folder: Path, given: Collection[str], say: Say) -> Written:
    """`folder` is where the spec will be. The keys of its task that are `given` are the user's, and stay."""
    try:
        task = _fitted(written["task"], graph, folder, given, say)
    except InputError as error:
        # A task's advice is for someone who has a spec to edit.
        message = re.sub(r'(?<=of the kind )"([\w-]+)"', r"\1 (--task \1)", str(error))
        message = re.sub(r'kind = "([\w-]+)"', r"--task \1", message)
        if key := re.search(r"\btask\.(?!path\b)\w+", message):
            message += f" No spec was written, so give such a key as --set {key[0]}=VALUE."
        raise InputError(message.replace(f"task.{QUESTIONS}", "--questions")) from error
    located = task_of(specfiles.with_questions({"task": dict(task)}, folder)["task"])
    if all(written.get(key) == table for key, table in located.starter.items()):
        written = written | located.own_starter(graph)
    return written | {"task": task} | _applicable(written, graph, say)


def _fitted(table: Written, graph: Graph, folder: Path, given: Collection[str], say: Say) -> Written:
    """Return the task without the filters that do not suit the graph, and no larger than it can give."""
    if places.CUT in str(table.get(QUESTIONS)):
        raise InputError("It asked a file of questions that stayed with its sender. Name your copy with --questions.")
    located = specfiles.with_questions({"task": dict(table)}, folder)["task"]
    try:
        sizes = {key: value for key, value in fit_to_graph(located, graph).items() if located.get(key) != value}
    except InputError as error:
        fields = type(task_of(table)).model_fields
        filters = [key for key in table if isinstance(table[key], list | str) and not fields[key].is_required()]
        for key in () if QUESTIONS in table else filters:
            too_narrow = isinstance(error, TooFewQuestions) and isinstance(table[key], list)
            if key not in given and (too_narrow or f"task.{key}" in str(error)):
                say(f"Left out task.{key} = {table[key]!r}, which does not suit this graph.")
                rest = {other: each for other, each in table.items() if other != key}
                return _fitted(rest, graph, folder, given, say)
        raise
    if sizes:
        cut = task_of(table | sizes).model_dump()
        say(f"Cut the task to what the graph gives: {cut['train_items']} training and {cut['eval_items']} test.")
    return table | sizes


def _applicable(written: Written, graph: Graph, say: Say) -> Written:
    """Return the arms whose controls mean something on this graph, and the hypotheses about them."""
    arms, dropped = {}, set()
    for name, arm in written.get("arms", {}).items():
        try:
            if not is_reference(control := arm.get("control", "none")):
                check_applies(control, graph)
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

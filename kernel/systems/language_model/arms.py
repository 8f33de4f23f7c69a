"""A language-model arm as written, with its loose keys, to one with every setting in its place. This loads torch.

Four values of `mechanism` name no module: "none" is the base model, "text" puts evidence in the prompt, "lora" tunes
the model, and "oracle" is another arm's channel, fed the right answer.
"""

from collections.abc import Sequence

from graphstore.controls import INTACT
from graphstore.errors import InputError
from kernel.evidence import policies
from kernel.evidence.views import Retrieval, View
from kernel.mechanisms import MECHANISMS, mechanism_named, mechanism_of
from kernel.mechanisms.mechanism import Mechanism
from kernel.probes import EVIDENCE_PROBES, NODE_PROBES
from kernel.questions import Question, topic_of
from kernel.retrievers import DEFAULT_RETRIEVER, RETRIEVERS, retriever_of
from kernel.specs.settings import Settings, choice, parse
from kernel.specs.spec import Arm, ArmTraits, Lora, Spec, Text, Train
from kernel.specs.specfiles import Written
from kernel.systems.system import SHARED_KEYS, ArmDraft, Probes
from kernel.tasks import task_of
from kernel.tasks.task import Task
from kernel.usercode import loading
from kernel.usercode.parts import Part, is_reference

NONE, TEXT, LORA, ORACLE = "none", "text", "lora", "oracle"
PARTS: dict[str, type[Settings]] = {TEXT: Text, LORA: Lora}  # each is a mechanism, and a table that any arm may have
KNOWN_KEYS = (*Arm.model_fields, *SHARED_KEYS)


def resolved(draft: ArmDraft) -> Arm:
    where, keys = draft.where, draft.keys
    named = _mechanism(_channel(draft), draft)
    mechanism = mechanism_named(named)
    fields = {key: value for key, value in keys.items() if key in Arm.model_fields}
    loose = {key: value for key, value in keys.items() if key not in fields}
    if mechanism or keys["mechanism"] == TEXT or fields.get("text") is not None:
        fields |= _retrieval(draft, mechanism, loose)
    elif fields.get("retriever"):
        raise InputError(f"{where} reads no evidence, so it takes no retriever. Give it a mechanism.")
    if keys["mechanism"] == LORA and fields.get("layers"):
        loose["layers"] = fields.pop("layers")
    for part, kind in PARTS.items():
        if keys["mechanism"] == part and not fields.get(part):
            fields[part], loose = loose, {}
        if fields.get(part) is not None:
            place = where if keys["mechanism"] == part else f"{where}.{part}"
            fields[part] = parse(kind, fields[part], place, also_known=KNOWN_KEYS)
    if fields.get("text"):
        policies.check_installed(fields["text"].evidence, where)
    if isinstance(named, Part):
        loading.check_call(named, ("setting",), loose, where)
        fields = {"packs": False} | fields
    known = [*KNOWN_KEYS, *fields.get("retrieval", ())]
    options = parse(mechanism.Options if mechanism else Settings, loose, where, also_known=known)
    train = Train(**(mechanism.train_defaults if mechanism else {}) | draft.train.model_dump(exclude_unset=True))
    parts = {"train": train, "options": options.model_dump()}
    arm = parse(Arm, (mechanism.arm_defaults if mechanism else {}) | fields | parts, where).with_code(draft.code)
    draft.check_control()
    arm = arm.model_copy(update={"traits": _traits(arm, mechanism, options, draft.task)})
    _check(arm, mechanism, draft)
    return arm


def _channel(draft: ArmDraft) -> Written:
    """Return the keys of the arm whose mechanism this one runs."""
    where, keys = draft.where, draft.keys
    if keys.get("mechanism") != ORACLE:
        if keys.get("channel"):
            raise InputError(f'{where}.channel is only for mechanism = "oracle".')
        return keys
    channel = draft.others[choice(keys.get("channel"), draft.others, f"{where}.channel")]
    if channel.get("mechanism") in (NONE, TEXT, LORA, ORACLE) or channel.get("text"):
        raise InputError(f"{where}.channel must name one arm that injects a graph.")
    return channel


def _mechanism(keys: Written, draft: ArmDraft) -> str | Part:
    if "mechanism" not in keys:  # a misspelt key explains that better than a missing one
        parse(Arm, keys, draft.where, also_known=KNOWN_KEYS)
    return draft.part("mechanism", keys["mechanism"], [NONE, TEXT, LORA, ORACLE, *MECHANISMS])


def _retrieval(draft: ArmDraft, mechanism: type[Mechanism] | None, loose: Written) -> Written:
    """Take the retriever's keys out of `loose`. One that the mechanism takes too, such as `hops`, goes to both."""
    default = mechanism.retriever if mechanism else DEFAULT_RETRIEVER
    name = draft.keys.get("retriever") or default
    kind = retriever_of(draft.part("retriever", name, RETRIEVERS)).Options
    if mechanism and mechanism.takes("hops") and not is_reference(_channel(draft)["mechanism"]):
        loose.setdefault("hops", draft.task.retrieval_hops)
    keys = {
        key: loose[key] if mechanism and mechanism.takes(key) else loose.pop(key)
        for key in kind.model_fields
        if key in loose
    }
    nested = draft.keys.get("retrieval", {})
    if not isinstance(nested, dict):
        raise InputError(f"{draft.where}.retrieval must be a table, not {nested!r}.")
    options = parse(kind, kind.from_task(draft.task) | keys | nested, draft.where)
    return {"retriever": name, "retrieval": options.model_dump()}


def _traits(arm: Arm, mechanism: type[Mechanism] | None, options: Settings, task: Task) -> ArmTraits:
    declared = mechanism.traits(options) if mechanism else ArmTraits()
    through_model = bool(mechanism or arm.unfreeze or arm.whole_model or arm.lora)
    searches = bool(arm.retriever) and View.of(arm, 0).learns
    labels = ["the answer's tokens"] * through_model
    labels += ["the paths of generated questions"] * (searches and task.labels_paths)
    if searches and Retrieval.of(arm).finds_bridges:
        labels += ["which nodes are bridges, where a question says so"]
    elif searches or (mechanism and mechanism.learns_node_scores()):
        labels += ["which nodes are answers"]
    labels += ["the graph's edges as sentences"] * bool(arm.lora and arm.lora.memorise)
    found = {
        "uses_model": True,
        "uses_features": bool(mechanism and mechanism.reads_features)
        or (bool(arm.retriever) and Retrieval.of(arm).kind.reads_features),
        "injects": bool(mechanism),
        "injects_graph": declared.reads_graph,
        "trains": through_model or searches,
        "reads_graph": declared.reads_graph or bool(arm.text),
        "reads_edges": not (mechanism and mechanism.takes_answers),
        "warmup_steps": arm.retrieval["warmup_steps"] if searches else declared.own_warmup_steps,
        "warmup_batch_size": arm.retrieval["warmup_batch_size"] if searches else declared.warmup_batch_size,
        "supervision": ", and ".join(labels),
    }
    return declared.model_copy(update=found)


def _check(arm: Arm, mechanism: type[Mechanism] | None, draft: ArmDraft) -> None:
    where, task = draft.where, draft.task
    proposes = bool(arm.retriever) and Retrieval.of(arm).kind.proposes_answers
    if mechanism and mechanism.takes_answers and not proposes:
        raise InputError(
            f"{where} says the answers that its retriever finds, and {arm.retriever!r} finds none. "
            'Remove the retriever, or use mechanism = "subgraph-core".'
        )
    if (
        mechanism
        and mechanism.writes_states
        and (len(set(arm.layers)) > 1 or arm.lora or arm.unfreeze or arm.whole_model)
    ):
        raise InputError(f"{where} writes the frozen model's own states, so it takes one layer, and tunes none.")
    if mechanism and mechanism.writes_states and (arm.positions != "topic" or arm.text):
        raise InputError(f"{where} writes over the topic of the bare question. Remove its positions and its text.")
    if arm.text and arm.text.style == "in-place" and not proposes:
        raise InputError(f'{where} puts what a search found into the question. Give it retriever = "bridge-search".')
    if proposes and Retrieval.of(arm).finds_bridges and task.labels_paths:
        raise InputError(
            f"{where} looks for a bridge, and would train on generated questions, whose paths end at their answers. "
            'Use mechanism = "core", or a file with train_on = "file".'
        )
    if proposes and arm.traits.own_warmup_steps:
        raise InputError(f"{where} follows paths itself, inside a subgraph. Remove its retriever, or use the core.")
    if mechanism is None and (arm.layers or arm.gate != "learned" or (arm.control != INTACT and not arm.text)):
        raise InputError(f"{where} injects nothing, so it takes no layers, gate or control. Give it a mechanism.")
    if arm.traits.soft_tokens and arm.positions != "all":
        raise InputError(f'{where}: a soft prompt is part of the prompt, so it needs positions = "all".')
    if arm.lora and (arm.unfreeze or arm.whole_model):
        raise InputError(f"{where} has both LoRA and unfrozen layers. Keep one.")
    if arm.template and ("{question}" not in arm.template or ("{evidence}" in arm.template) != bool(arm.text)):
        needs = "{question} and {evidence}" if arm.text else "{question}, and no {evidence} since it reads no text"
        raise InputError(f"{where}.template needs {needs}.")
    if arm.gate_ramp and arm.gate == "learned":
        raise InputError(f"{where}.gate_ramp opens a pinned gate. Add one, such as gate = 1.0.")
    if not task.answers_are_nodes and (arm.channel or proposes or (mechanism and mechanism.scores_nodes)):
        raise InputError(f"{where} points at a node, and the answers to {task.kind} questions are not nodes.")


def lacking(spec: Spec, name: str, held_out: Sequence[Question]) -> str | None:
    arm = spec.arms[name]
    if arm.layers and arm.positions == "topic" and 2 * sum(bool(topic_of(q)[0]) for q in held_out) <= len(held_out):
        return "writes where a question spells out its topic's name, and most questions do not"
    needs_labels = arm.channel or {"edited", "distracted"} & {*arm.probes}
    if needs_labels and Retrieval.of(arm).finds_bridges and not all(question.bridges for question in held_out):
        return f"needs a bridge for every held-out question, {'as an oracle' if arm.channel else 'to edit its edges'}"
    return None


def probes(spec: Spec, name: str) -> Probes:
    arm, task, mechanism = spec.arms[name], task_of(spec.task), mechanism_of(spec.channel_of(name))
    if mechanism is None:
        return Probes()
    if arm.channel:
        return Probes(frozenset({"off", "swapped"}), frozenset({"off", "swapped"}))
    possible = {"off"}
    if not arm.text:
        editable = task.has_paths or Retrieval.of(arm).kind.proposes_answers
        possible |= set(EVIDENCE_PROBES) if editable else {"swapped"}
        possible |= {"generated"} if task.answers_are_nodes else set()
        possible |= set(NODE_PROBES) if mechanism.scores_nodes else set()
    return Probes(frozenset(possible & {"off", "alone"}), frozenset(possible))

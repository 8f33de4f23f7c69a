"""This module reads a frozen spec that an earlier release stored. It is quick to import.

A stored spec never changes, so what later releases record about a spec is worked out here for those that lack it.
The names below are those of the first release, and are no guide to today's parts.
"""

from collections.abc import Mapping
from typing import Any

Stored = dict[str, Any]

_SYSTEM_OF_TASK = {"link-prediction": "link-prediction", "evidence-toy": "toy"}


def completed(stored: Stored) -> Stored:
    """Add each arm's system, retriever and traits, and the task's traits, to a spec of format 1."""
    if "traits" in stored:
        return stored
    kind, graph = stored["task"]["kind"], stored["graph"]
    phrases = {
        "evidence-toy": "the evidence toy's random graphs",
        "file": f"a file of questions about the graph {graph}",
    }
    caveats = {"relation-probe": "A linear probe shows that the answer can be decoded, not that the model uses it."}
    traits = {
        "questions": phrases.get(kind, f"{kind} questions from the graph {graph}"),
        "caveat": caveats.get(kind, ""),
        "makes_graph": kind == "evidence-toy" or bool(stored["task"].get("test_graph")),
    }
    return stored | {
        "metrics": [],
        "code": {},
        "traits": traits,
        "metric_traits": {},
        "method": 1,
        "backbone": stored["backbone"] | {"quantization": "none", "chat": False},
        "features": stored["features"] | {"query_prefix": "", "passage_prefix": ""},
        "arms": {name: _arm(stored, arm) for name, arm in stored["arms"].items()},
    }


def _arm(stored: Stored, arm: Stored) -> Stored:
    system, options = _SYSTEM_OF_TASK.get(stored["task"]["kind"], "language-model"), arm["options"]
    mechanism = stored["arms"][arm["channel"]]["mechanism"] if arm["channel"] else arm["mechanism"]
    sees, tokens = bool(arm["layers"] or arm["text"]), bool(arm["layers"] or arm["unfreeze"])
    nodes = mechanism == "core" or system != "language-model"
    traits: Stored = {
        "uses_model": system == "language-model" or options.get("reader") == "model",
        "injects_graph": bool(arm["layers"]) and bool(options.get("graph", True)),
        "trains": bool(arm["unfreeze"]) or mechanism not in ("none", "text"),
        "uses_features": bool(arm["layers"]) and mechanism != "core",
        "injects": bool(arm["layers"]),
        "reads_graph": bool(arm["text"]) or (sees and bool(options.get("graph", True))),
        "warmup_steps": options["warmup_steps"] if mechanism == "core" else 0,
        "own_warmup_steps": options["warmup_steps"] if mechanism == "core" else 0,
        "reads_edges": True,
        "warmup_batch_size": options["warmup_batch_size"] if mechanism == "core" else 0,
        "soft_tokens": options["tokens"] if mechanism == "soft-prompt" else 0,
        "supervision": ", and ".join(["the answer's tokens"] * tokens + ["which nodes are answers"] * nodes),
        "endpoint": "",
        "variables": [],
    }
    retrieval = {"retrieved_nodes": stored["task"]["retrieved_nodes"], "hops": 2} if sees else {}
    return arm | {
        "system": system,
        "retriever": "spreading" * sees,
        "retrieval": retrieval,
        "lora": None,
        "examples": 0,
        "template": "",
        "chat": None,
        "traits": traits,
    }


def in_todays_names(spec: Stored) -> Stored:
    """Under method 1, some names meant what other names mean now, and some of today's settings had other values."""
    if spec["method"] > 1:
        return spec
    renamed = {"core": "subgraph-core", "rewired": "shuffled-ends", "no-graph": "closed"}
    arms = {
        name: arm | {key: renamed.get(arm[key], arm[key]) for key in ("mechanism", "control")}
        for name, arm in spec["arms"].items()
    }
    return spec | {"arms": arms, "task": {"decoding": "open", "held_out_edges": "visible"} | spec["task"]}


def without_traits(spec: Mapping[str, Any]) -> Stored:
    """Leave out what follows from the settings, for showing, comparing and hashing them."""
    arms = {name: {key: value for key, value in arm.items() if key != "traits"} for name, arm in spec["arms"].items()}
    return {key: value for key, value in spec.items() if key not in ("traits", "metric_traits")} | {"arms": arms}


def without_places(spec: Mapping[str, Any]) -> Stored:
    """Leave out where a task's files are. Their hash stands for them, so a folder can be moved."""
    task = spec.get("task")
    if not isinstance(task, dict) or not task.get("sha256"):
        return dict(spec)
    return {**spec, "task": {key: value for key, value in task.items() if key != "path"}}

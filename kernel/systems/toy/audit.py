"""This module audits the toy's exported files. It shares no code with the toy, and works one number at a time.

It replays the logits, labels, rankings, evidence, answers and metrics, and finds a question that the ranker
got right and `induced` evidence then lost.
"""

import json
import math
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

Triple = tuple[int, int, int]


class AuditError(Exception):
    pass


def _expect(holds: bool, what: str) -> None:
    if not holds:
        raise AuditError(what)


def _triples(adjacency: list[list[list[bool]]], edges: str) -> list[Triple]:
    found = [
        (u, r, v) for r, rows in enumerate(adjacency) for u, row in enumerate(rows) for v, on in enumerate(row) if on
    ]
    return {"intact": found, "reversed": [(v, r, u) for u, r, v in found], "removed": []}[edges]


def _two_edges(triples: list[Triple], source: int) -> list[tuple[Triple, Triple]]:
    return [(one, two) for one in triples if one[0] == source for two in triples if two[0] == one[2]]


def _ends(triples: list[Triple], source: int, query: list[int]) -> set[int]:
    return {two[2] for one, two in _two_edges(triples, source) if [one[1], two[1]] == query}


def _logits(weights: list[float], triples: list[Triple], source: int, query: list[int], nodes: int) -> list[float]:
    logits = [weights[9]] * nodes
    for one, two in _two_edges(triples, source):
        gates = weights[2 * query[0] + one[1]], weights[4 + 2 * query[1] + two[1]]
        logits[two[2]] += weights[8] / math.prod(1 + math.exp(-gate) for gate in gates)
    return logits


def _expected_evidence(policy: str, triples: list[Triple], source: int, candidates: list[int]) -> list[Triple]:
    if policy == "empty":
        return []
    if policy == "induced":
        return [t for t in triples if {t[0], t[2]} <= {source, *candidates}]
    return [t for t in triples if t[0] == source or t[2] in candidates]


def _metrics(answers: list[set[int]], golds: list[set[int]], prompts: list[dict[str, Any]]) -> dict[str, float]:
    pairs = list(zip(answers, golds, strict=True))
    found = {
        "micro_f1": 2 * sum(len(a & g) for a, g in pairs) / max(1, sum(len(a) + len(g) for a, g in pairs)),
        "set_em": sum(a == g for a, g in pairs) / len(pairs),
        "false_positives": sum(len(a - g) for a, g in pairs),
    }
    if prompts:
        recalls = [len(g & set(p["candidates"])) / len(g) for p, g in zip(prompts, golds, strict=True) if g]
        found["candidate_recall"] = statistics.fmean(recalls)
        found["evidence_edges"] = statistics.fmean(len(p["triples"]) for p in prompts)
    return found


class _Audit:
    def __init__(self, folder: Path) -> None:
        self.results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
        self.arrays: dict[int, dict[str, Any]] = {}
        for seed in map(int, self.results["seeds"]):
            with np.load(folder / f"seed-{seed}.npz") as file:
                self.arrays[seed] = {name: file[name].tolist() for name in file.files}
        self.records = defaultdict(list)
        for record in self.results["records"] + self.results["steiner_records"]:
            self.records[record["arm"], record["seed"]].append(record)
        self.witness: dict[str, Any] | None = None

    def graphs(self) -> int:
        seen = []
        for seed, arrays in self.arrays.items():
            for split in ("train", "dev", "test"):
                parts = (arrays[f"{split}_{name}"] for name in ("adjacency", "source", "query", "labels"))
                for index, (adjacency, source, query, labels) in enumerate(zip(*parts, strict=True)):
                    where, triples = f"seed {seed}, {split} graph {index}", _triples(adjacency, "intact")
                    seen.append(tuple(triples))
                    _expect(
                        _ends(triples, source, query) == {v for v, on in enumerate(labels) if on}, f"{where}: labels"
                    )
                    for edges in ("intact", "reversed", "removed") if split == "test" else ():
                        replayed = _logits(arrays["weights"], _triples(adjacency, edges), source, query, len(labels))
                        gap = math.dist(replayed, arrays[f"logits_{edges}"][index])
                        _expect(gap < 1e-9, f"{where}: logits with edges {edges}")
        _expect(len(set(seen)) == len(seen), "a graph is used twice")
        return len(seen)

    def arm(self, name: str, arm: dict[str, Any]) -> None:
        options, by_metric = arm["options"], defaultdict(list)
        for run in arm["runs"]:
            arrays, records = self.arrays[run["seed"]], self.records[name, run["seed"]]
            golds = [{v for v, on in enumerate(labels) if on} for labels in arrays["test_labels"]]
            if options["evidence"] == "none":
                answers = [{v for v, z in enumerate(row) if z >= 0} for row in arrays[f"logits_{options['edges']}"]]
            else:
                _expect([r["graph"] for r in records] == list(range(len(golds))), f"{name}: records are missing")
                answers = [
                    self.record(record, options, arrays, gold) for record, gold in zip(records, golds, strict=True)
                ]
            for metric, value in _metrics(answers, golds, [record["prompt"] for record in records]).items():
                _expect(math.isclose(value, run["metrics"][metric]), f"{name}, seed {run['seed']}: {metric}")
                by_metric[metric].append(value)
        for metric, values in by_metric.items():
            _expect(math.isclose(statistics.fmean(values), arm["mean"][metric]), f"{name}: mean {metric}")
            if len(values) > 1:
                _expect(
                    math.isclose(statistics.stdev(values), arm["sd"][metric], abs_tol=1e-12), f"{name}: SD of {metric}"
                )

    def record(
        self, record: dict[str, Any], options: dict[str, Any], arrays: dict[str, Any], gold: set[int]
    ) -> set[int]:
        index, prompt, policy = record["graph"], record["prompt"], options["evidence"]
        where = f"{record['arm']}, seed {record['seed']}, graph {index}"
        source, query = arrays["test_source"][index], arrays["test_query"][index]
        logits, triples = (
            arrays[f"logits_{options['edges']}"][index],
            _triples(arrays["test_adjacency"][index], options["edges"]),
        )
        candidates = sorted(range(len(logits)), key=lambda node: (-logits[node], node))[: options["k"]]
        given = [(head, relation, tail) for head, relation, tail in prompt["triples"]]
        _expect(
            set(prompt) == {"source", "query", "candidates", "triples"}, f"{where}: the prompt holds more than it may"
        )
        _expect(
            (prompt["source"], prompt["query"], prompt["candidates"]) == (source, query, candidates),
            f"{where}: ranking",
        )
        if policy == "steiner":  # the tree is a library's choice, so only its being real evidence is checked
            _expect(set(given) <= set(triples), f"{where}: evidence")
        else:
            _expect(
                sorted(given) == sorted(_expected_evidence(policy, triples, source, candidates)), f"{where}: evidence"
            )
        answer = _ends(given, source, query) & set(candidates)
        _expect(set(record["answer"]) == answer and set(record["gold"]) == gold, f"{where}: answer")
        for one, two in _two_edges(triples, source) if policy == "induced" and not self.witness else ():
            if [one[1], two[1]] == query and two[2] in set(candidates) - answer:
                self.witness = {"record": where, "candidates": candidates, "path": [one, two], "missing_bridge": one[2]}
        return answer


def audit(folder: Path) -> dict[str, Any]:
    """Replay an export, and raise AuditError at the first thing that does not agree."""
    checking = _Audit(folder)
    graphs = checking.graphs()
    arms = {name: arm for name, arm in checking.results["arms"].items() if arm["options"]["reader"] == "symbolic"}
    for name, arm in arms.items():
        checking.arm(name, arm)
    counts = {key: len(checking.results[key]) for key in ("records", "steiner_records")}
    return {"graphs": graphs, "arms": len(arms), **counts, "witness": checking.witness}

"""A finished run, loaded to answer questions that are typed in."""

from pathlib import Path
from typing import Any

import torch

from graphstore.errors import InputError
from graphstore.graph import Graph, with_inverses
from graphstore.retrieval import Evidence
from kernel.engine import checkpoints, hardware
from kernel.engine.evidence import Exhibits
from kernel.engine.frozen.cache import Cache
from kernel.engine.pack import Material, PackedRuns, needs_of
from kernel.engine.reading import Reader
from kernel.engine.scoring.generation import generate
from kernel.engine.scoring.passes import Candidate
from kernel.engine.training import assemble
from kernel.prompts import Prompting
from kernel.specs.spec import Spec
from kernel.tasks.questions import Question, framed
from kernel.views import View, Viewer

MOST_TOKENS = 40
SHOWN_NODES = 5


class TrainedRun:
    def __init__(
        self, spec: Spec, graph: Graph, arm: str, seed: int, weights: tuple[Path, int] | None, device: str = "auto"
    ) -> None:
        """`weights` is the pack's last checkpoint and the run's row in it. An arm that trains nothing has none."""
        if spec.arms[arm].channel:
            raise InputError(f"{arm} is an oracle, which has to be told the answer. Ask {spec.arms[arm].channel}.")
        self.spec, self.arm, self.seed, self.graph = spec, spec.arms[arm], seed, graph
        self.saved = (checkpoints.load(weights[0]), weights[1]) if weights else None
        self.reader = Reader(spec.backbone_of(arm), hardware.choose_device(device))
        self.viewer = Viewer(graph, spec.task["retrieved_nodes"])

    def ask(self, text: str) -> dict[str, Any]:
        """The answer with the graph on and off, the linked and best-scored nodes, and a path to the answer."""
        if not text.strip():
            raise InputError("The question is empty.")
        question = Question(text if "\n" in text else framed(text), ["?"], 0, -1, [], [], [])
        seen = Exhibits(self.viewer, [View.of(self.arm, self.seed)], [question], self.reader.backbone.device)
        evidence, candidate = seen.seen[0][0].evidence, Candidate(self._pack(seen))
        prompting, exhibits = Prompting.of(self.arm, self.seed), seen if self.arm.layers else None
        own, plain = (
            self.reader.items(each.prompts(self.viewer, [question]), [["?"]], each.soft_tokens)
            for each in (prompting, Prompting())
        )
        on, off = (
            generate(candidate, self.reader.tokenizer, [items[0].prompt], shown, MOST_TOKENS)[0].text
            for items, shown in ((own, exhibits), (plain, None))
        )
        cache = Cache(self.reader.backbone, own, needs_of([self.arm], self.reader.backbone.depth))
        cache.fill()
        findings = candidate.likelihoods(Material(cache, exhibits))[1]
        scores = (
            findings["node_scores"][0].sigmoid().tolist() if "node_scores" in findings else evidence.activation.tolist()
        )
        names = [self.graph.nodes[node].name for node in evidence.nodes.tolist()]
        ranked = sorted(zip(names, scores, strict=False), key=lambda pair: -pair[1])[:SHOWN_NODES]
        hops = findings["hops"][0] if "hops" in findings else None
        return {
            "question": text,
            "answer": on,
            "answer_without_graph": off,
            "linked": names[: evidence.linked],
            "ranked_by": "core score" if "node_scores" in findings else "activation",
            "nodes": [{"name": name, "score": score} for name, score in ranked],
            "path": self._path(evidence, names, names.index(on), hops) if on in names else [],
        }

    def _pack(self, seen: Exhibits) -> PackedRuns:
        pack = assemble(self.reader, self.viewer, self.arm, [self.seed], self.spec.features, [seen])
        if self.saved:
            checkpoints.restore_run(*self.saved, pack)
        return pack

    def _path(self, evidence: Evidence, names: list[str], end: int, hops: torch.Tensor | None) -> list[list[str]]:
        """The core's strongest path, from `hops` [hops, relations + stay]. Without a core, a shortest one."""
        relations = len(self.graph.relations)
        edges = with_inverses(evidence.edges, relations).tolist()
        weights = [[0.5] * 2 * relations + [1.0]] * 3 if hops is None else hops.tolist()
        best: dict[int, tuple[float, list[list[int]]]] = dict.fromkeys(range(evidence.linked), (1.0, []))
        for weight in weights:
            before, best = best, {node: (amount * weight[-1], path) for node, (amount, path) in best.items()}
            for head, relation, tail in edges:
                if head in before and (amount := before[head][0] * weight[relation]) > best.get(tail, (0.0, []))[0]:
                    best[tail] = amount, [*before[head][1], [head, relation, tail]]
        return [[names[h], self.graph.wordings[r], names[t]] for h, r, t in best.get(end, (0.0, []))[1]]

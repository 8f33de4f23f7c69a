"""A finished run, loaded to answer questions that are typed in."""

import math
from collections.abc import Sequence
from pathlib import Path

import torch

from graphstore.errors import InputError
from graphstore.evidence import Evidence
from graphstore.graph import Graph, with_inverses
from kernel.engine import state
from kernel.engine.encoding import EncodedSplit, LanguageModel
from kernel.engine.pack import PackedRuns, needs_of
from kernel.engine.scoring.evaluator import UNTOUCHED, Evaluator
from kernel.engine.scoring.generation import generate
from kernel.engine.scoring.passes import RunModel
from kernel.engine.subgraphs import SubgraphTable
from kernel.engine.training import assemble
from kernel.evidence.prompts import Prompting
from kernel.evidence.views import EvidenceStore, View
from kernel.questions import Question, framed
from kernel.retrievers import DEFAULT_RETRIEVER
from kernel.specs.spec import Arm, Spec
from kernel.systems.system import Reply
from kernel.training import checkpoints, hardware
from kernel.training.progress import ProgressEstimator

MOST_TOKENS = 40
SHOWN_NODES = 5
AROUND = Arm(
    mechanism="none", retriever=DEFAULT_RETRIEVER, retrieval={"retrieved_nodes": 32}
)  # shown beside a base arm
MOST_PASSAGES, MOST_WORDS = 2000, 200


class TrainedModel:
    def __init__(
        self, spec: Spec, graph: Graph, arm: str, seed: int, weights: tuple[Path, int] | None, device: str = "auto"
    ) -> None:
        """`weights` is the pack's last checkpoint and the run's row in it. An arm that trains nothing has none."""
        if spec.arms[arm].channel:
            raise InputError(f"{arm} is an oracle, which has to be told the answer. Ask {spec.arms[arm].channel}.")
        self.spec, self.arm, self.seed, self.graph = spec, spec.arms[arm], seed, graph
        self.saved = (checkpoints.load(weights[0]), weights[1]) if weights else None
        self.model = LanguageModel(spec.backbone_of(arm), hardware.choose_device(device))
        self.store = EvidenceStore(graph)

    def ask(self, text: str) -> Reply:
        """The answer with the graph on and off, the linked and best-scored nodes, and a path to the answer."""
        if not text.strip():
            raise InputError("The question is empty.")
        question = Question(text if "\n" in text else framed(text), ["?"], 0, -1, [], [], [])
        seen = self._seen([question])
        evidence, run_model = seen.seen[0][0].evidence, RunModel(self._pack(seen))
        own, plain = (self._evaluator([question], each) for each in (Prompting.of(self.arm, self.seed), Prompting()))
        table = seen if self.arm.layers else None
        on, off = (
            generate(run_model, self.model.tokenizer, [evaluator.held_out.items[0].prompt], shown, MOST_TOKENS)[0].text
            for evaluator, shown in ((own, table), (plain, None))
        )
        output = own.attempt(run_model, table).output or {}
        scores = (
            output["node_scores"][0].sigmoid().tolist() if "node_scores" in output else evidence.activation.tolist()
        )
        names = [self.graph.nodes[node].name for node in evidence.nodes.tolist()]
        ranked = sorted(zip(names, scores, strict=False), key=lambda pair: -pair[1])[:SHOWN_NODES]
        hops = output["hops"][0] if "hops" in output else None
        return {
            "question": text,
            "answer": on,
            "answer_without_graph": off,
            "linked": names[: evidence.linked],
            "ranked_by": "core score" if "node_scores" in output else "activation",
            "nodes": [{"name": name, "score": score} for name, score in ranked],
            "path": self._path(evidence, names, names.index(on), hops) if on in names else [],
        }

    def perplexity(self, passages: Sequence[str]) -> dict[str, dict[str, float]]:
        """Of each passage's second half given its first, beside the base model's, by what the first names."""
        words = [each for passage in passages if len(each := passage.split()) > 1]
        if isinstance(passages, str) or not 0 < len(words) <= MOST_PASSAGES or max(map(len, words)) > MOST_WORDS:
            raise InputError(f"Give a list of up to {MOST_PASSAGES:,} passages, each of 2 to {MOST_WORDS} words.")
        halves = [(" ".join(each[: len(each) // 2]), " ".join(each[len(each) // 2 :])) for each in words]
        questions = [Question(start, [rest], 0, -1, [], [], []) for start, rest in halves]
        seen = self._seen(questions)
        own, plain = (self._evaluator(questions, each) for each in (Prompting.of(self.arm, self.seed), Prompting()))
        attempts = {
            "run": own.attempt(RunModel(self._pack(seen)), seen if self.arm.layers else None),
            "base": plain.untouched(),
        }
        named = torch.tensor([one.evidence.linked > 0 for one in seen.seen[0]])
        return {
            group: {"passages": int(among.sum())}
            | {key: math.exp(-each.options[among].sum() / plain.lengths[among].sum()) for key, each in attempts.items()}
            for group, among in (("names_no_node", ~named), ("names_a_node", named))
            if among.any()
        }

    def _seen(self, questions: list[Question]) -> SubgraphTable:
        return SubgraphTable(
            self.store,
            [View.of(self.arm if self.arm.retriever else AROUND, self.seed)],
            questions,
            self.model.backbone.device,
        )

    def _evaluator(self, questions: list[Question], prompting: Prompting) -> Evaluator:
        needs, unwatched = (
            needs_of([self.arm, UNTOUCHED], self.model.backbone.depth),
            ProgressEstimator(lambda event: None),
        )
        reading = EncodedSplit.of(self.model, self.store, prompting, questions, needs, unwatched, every_option=True)
        return Evaluator(self.graph, reading, None)

    def _pack(self, seen: SubgraphTable) -> PackedRuns:
        pack = assemble(self.model, self.store, self.arm, [self.seed], self.spec.features, [seen])
        if self.saved:
            state.restore_run(*self.saved, pack)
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

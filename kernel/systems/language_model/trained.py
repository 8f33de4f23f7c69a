"""A finished run, loaded to answer questions that are typed in."""

import math
from collections.abc import Sequence
from functools import cached_property

from graphstore.errors import InputError
from graphstore.linking import Words
from kernel.engine import retriever_training, state
from kernel.engine.answering import answering_for
from kernel.engine.encoding import LanguageModel
from kernel.engine.pack import needs_of, trains_in_model
from kernel.engine.scoring.evaluator import UNTOUCHED, Evaluator, Outputs
from kernel.engine.scoring.passes import RunModel
from kernel.engine.subgraphs import SubgraphTable
from kernel.engine.text_encoder import FrozenEncoder
from kernel.engine.training import assemble
from kernel.evidence import explaining
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.questions import Question, framed
from kernel.retrievers import DEFAULT_RETRIEVER
from kernel.specs.spec import Arm
from kernel.systems.system import FinishedRun, Reply
from kernel.tasks import task_of
from kernel.training import checkpoints, hardware

MOST_TOKENS = 40
SHOWN_NODES = 5
AROUND = Arm(mechanism="none", retriever=DEFAULT_RETRIEVER, retrieval={"retrieved_nodes": 32})  # for a base arm
MOST_PASSAGES, MOST_WORDS = 2000, 200


class TrainedModel:
    def __init__(self, run: FinishedRun, device: str = "auto") -> None:
        self.run, self.arm, task = run, run.spec.arms[run.arm], task_of(run.spec.task)
        if self.arm.channel:
            raise InputError(f"{run.arm} is an oracle, which has to be told the answer. Ask {self.arm.channel}.")
        self.saved = checkpoints.load(run.weights[0]) if run.weights else {}
        self.model = LanguageModel(run.spec.backbone_of(run.arm), hardware.choose_device(device))
        self.store = EvidenceStore(task.visible(run.graph), FrozenEncoder(self.model), run.spec.features)
        self.view = View.of(self.arm if self.arm.retriever else AROUND, run.seed)
        if self.view.learns and run.weights:
            self.store.learned[self.view.as_trained] = retriever_training.weights_in(self.saved, run.weights[1])[0]
        answering = answering_for(task, self.store.graph, run.train, self.model.tokenizer)
        self.answering = answering._replace(most_tokens=MOST_TOKENS)

    @cached_property
    def _frame(self) -> set[Words]:
        return self.store.linker.frame_of([question.text for question in self.run.train])

    def _question(self, text: str, answer: str = "?") -> Question:
        mentions = [(start, end, list(nodes)) for start, end, nodes in self.store.linker.mentions(text, self._frame)]
        return Question(text, [answer], 0, -1, [], [], [], mentions=mentions, is_linked=True)

    def ask(self, text: str) -> Reply:
        """Return the answer with the graph on and off, the linked and the best-scored nodes, and a path."""
        if not text.strip():
            raise InputError("The question is empty.")
        question = self._question(text if "\n" in text else framed(text))
        shown = self.store.see(self.view._replace(edges=True), [question])
        evidence, nodes = shown[0].evidence, self.store.graph.nodes
        on, off = self._outputs(shown, generates=True), self._outputs(shown, generates=True, closed=True)
        assert on.generated is not None
        assert off.generated is not None
        answer, found = on.generated[0].text, on.mechanism or {}
        scores = found["node_scores"][0].sigmoid().tolist() if "node_scores" in found else evidence.activation.tolist()
        names = [nodes[node].name for node in evidence.nodes.tolist()]
        ranked = sorted(zip(names, scores, strict=False), key=lambda pair: -pair[1])[:SHOWN_NODES]
        hops = found["hops"][0].tolist() if "hops" in found else None
        path = explaining.path_to(self.store.graph, evidence, names.index(answer), hops) if answer in names else []
        return {
            "question": text,
            "answer": answer,
            "answer_without_graph": off.generated[0].text,
            "linked": names[: evidence.linked],
            "ranked_by": "core score" if "node_scores" in found else "activation",
            "nodes": [{"name": name, "score": score} for name, score in ranked],
            "path": [[nodes[h].name, self.store.graph.wordings[r], nodes[t].name] for h, r, t in path],
        }

    def perplexity(self, passages: Sequence[str]) -> dict[str, dict[str, float]]:
        """Compare the run with the base model on each passage's second half, by whether the first names a node."""
        words = [each for passage in passages if len(each := passage.split()) > 1]
        if isinstance(passages, str) or not 0 < len(words) <= MOST_PASSAGES or max(map(len, words)) > MOST_WORDS:
            raise InputError(f"Give a list of up to {MOST_PASSAGES:,} passages, each of 2 to {MOST_WORDS} words.")
        questions = [self._question(" ".join(w[: len(w) // 2]), " ".join(w[len(w) // 2 :])) for w in words]
        shown, plain = self.store.see(self.view, questions), self._evaluator(questions, Prompting())
        outputs = {"run": self._outputs(shown), "base": plain.untouched()}
        groups: dict[str, list[int]] = {}
        for index, question in sorted(enumerate(questions), key=lambda pair: bool(pair[1].mentions)):
            groups.setdefault("names_a_node" if question.mentions else "names_no_node", []).append(index)

        def perplexity(of: Outputs, items: list[int]) -> float:
            tokens = sum(len(plain.items[item].options[0]) for item in items)
            return math.exp(-sum(of.option_scores[item][0] for item in items) / tokens)

        return {
            group: {"passages": len(items)} | {key: perplexity(each, items) for key, each in outputs.items()}
            for group, items in groups.items()
        }

    def _evaluator(self, questions: list[Question], prompting: Prompting, *, generates: bool = False) -> Evaluator:
        prompts, _ = prompting.prompts(self.store, questions, self.run.train, self.model.fits)
        needs = needs_of([self.arm, UNTOUCHED], self.model.backbone.depth, generates=generates)
        return Evaluator(self.model, prompts, questions, needs, self.answering, soft_tokens=prompting.soft_tokens)

    def _outputs(self, shown: list[Shown], *, generates: bool = False, closed: bool = False) -> Outputs:
        """Take the run through some questions, with its graph path open or `closed`."""
        table = SubgraphTable(self.store, {self.view: shown}, [self.view], self.model.backbone.device)
        pack = assemble(self.model, self.store.graph, self.arm, [self.run.seed], self.run.spec.features, [table])
        if self.run.weights and trains_in_model(self.arm):
            state.restore_run(self.saved, self.run.weights[1], pack)
        prompting = Prompting.of(self.arm, self.run.seed)
        prompting = prompting.given(self.run.train) if generates else prompting._replace(examples=0, template="")
        questions = [each.question._replace(free=generates) for each in shown]
        evaluator = self._evaluator(questions, prompting.without_graph() if closed else prompting, generates=generates)
        evidence = table if self.arm.layers and not closed else None
        return evaluator.outputs(RunModel(pack), evidence, generates=generates, lists=False)

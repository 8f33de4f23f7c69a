"""A finished run, loaded to answer questions that are typed in."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig

from graphstore.errors import InputError
from graphstore.evidence import Abstention, Evidence
from graphstore.graph import Graph
from graphstore.linking import Linker, Words
from kernel.asking.reply import Reply
from kernel.asking.replying import Outcome, Replier, checked
from kernel.engine import name_states, retriever_training, state
from kernel.engine.answering import other_names
from kernel.engine.encoding import LanguageModel
from kernel.engine.pack import PackedRuns, needs_of, trains_in_model
from kernel.engine.scoring.evaluator import UNTOUCHED, Answering, Evaluator, Outputs
from kernel.engine.scoring.names import NameTree
from kernel.engine.scoring.passes import RunModel
from kernel.engine.subgraphs import NodeTable, SubgraphTable
from kernel.engine.text_encoder import FrozenEncoder
from kernel.engine.training import assemble
from kernel.evidence.prompts import Prompting
from kernel.evidence.views import Shown, View
from kernel.questions import UNKNOWN, UNKNOWN_KEY, Question, framed
from kernel.retrievers import DEFAULT_RETRIEVER
from kernel.specs.spec import Arm, Spec
from kernel.systems.language_model.steering import Row, Steering, replaced
from kernel.systems.system import FinishedRun
from kernel.tasks import task_of
from kernel.training import checkpoints, hardware
from kernel.usercode.parts import Part

MOST_TOKENS, MOST_NAME_TOKENS = 40, 1024  # of an open answer, and of one that is held to names
SHOWN_NODES = 5
AROUND = Arm(mechanism="none", retriever=DEFAULT_RETRIEVER, retrieval={"retrieved_nodes": 32})  # for a base arm
MOST_PASSAGES, MOST_WORDS = 2000, 200
NO_EVIDENCE = Evidence.of_nodes(np.zeros(0, dtype=np.int64))


class Setup(NamedTuple):
    """All that asking a run takes besides its model and weights. Of the training questions, it needs only a little."""

    spec: Spec
    arm: str
    seed: int
    graph: Graph  # that it was trained on
    frame: list[Words]  # names that the training questions use as ordinary words
    examples: list[Question]  # the worked ones in its prompts
    other_names: list[str] | None  # answers that are not nodes; None if its answers are not held to names


def load(run: FinishedRun, device: str) -> TrainedModel:
    arm, task = run.spec.arms[run.arm], task_of(run.spec.task)
    if arm.channel:
        raise InputError(f"{run.arm} is an oracle, which has to be told the answer. Ask {arm.channel}.")
    saved, row = (checkpoints.load(run.weights[0]), run.weights[1]) if run.weights else ({}, 0)
    frame = Linker(task.visible(run.graph)).frame_of([question.text for question in run.train])
    examples = Prompting.of(arm, run.seed).given(run.train).examples_from(run.train)
    setup = Setup(run.spec, run.arm, run.seed, run.graph, sorted(frame), examples, other_names(task, run.train))
    model = LanguageModel(run.spec.backbone_of(run.arm), hardware.choose_device(device), whole=True)
    restore = partial(state.restore_run, saved, row)
    return TrainedModel(setup, model, retriever_training.weights_in(saved, row)[0], restore, run.other_graph)


class TrainedModel:
    @torch.no_grad()
    def __init__(
        self,
        setup: Setup,
        model: LanguageModel,
        retriever: dict[str, Tensor],
        restore: Callable[[PackedRuns], None],
        other_graph: Graph | None = None,
    ) -> None:
        """`retriever` has the weights of one that learns, and `restore` puts the others into a pack of one run."""
        self.setup, self.model, self.retriever_weights = setup, model, retriever
        spec, self.arm = setup.spec, setup.spec.arms[setup.arm]
        self.replier = Replier(task_of(spec.task), setup.graph, other_graph, spec.features, FrozenEncoder(model))
        self.replier.frame, self.store = set(setup.frame), self.replier.store
        self.view = View.of(self.arm if self.arm.retriever else AROUND, setup.seed)
        if self.view.learns:
            self.store.learned[self.view.as_trained] = retriever
            self.store.retriever(self.view)
        nothing = [self._table([Shown(NO_EVIDENCE, self.replier.passage(""))])]
        self.pack = assemble(model, self.replier.renumbering.trained, self.arm, [setup.seed], spec.features, nothing)
        if trains_in_model(self.arm):
            restore(self.pack)
        if self.pack.channel:
            self.pack.channel.eval()
        self.examples = list(map(self.replier.renumbering.of_example, setup.examples))
        prompting = Prompting.of(self.arm, setup.seed)
        self.prompting = prompting if self.examples else prompting._replace(examples=0)
        self.notices = self._about_new_relations()

    def _about_new_relations(self) -> list[str]:
        if not (new := ", ".join(map(repr, self.replier.renumbering.new_relations[:SHOWN_NODES]))):
            return []
        if self.view.learns:
            return [f"Training never saw some of this graph's relations ({new}), so ask for those by their names."]
        if self.arm.traits.injects_graph:
            return [f"{self.setup.arm} has no weights for this graph's new relations ({new}), and ignores their edges."]
        return []

    @cached_property
    def names(self) -> NameTree | None:
        if (others := self.setup.other_names) is None:
            return None
        return NameTree(self.model.tokenizer, [*(node.name for node in self.store.graph.nodes), *others])

    def ask(self, text: str) -> Reply:
        """Return every answer with what stands behind it, or why there is none, and what the model says alone."""
        shown = self.see(self.replier.question(text if "\n" in (text := checked(text)) else framed(text)))
        evidence, nodes, abstention = shown.evidence, self.store.graph.nodes, self.abstention(shown)
        off = self.row(shown, closed=True)
        said, found = self._answers([off] if abstention or not self.arm.retriever else [self.row(shown), off])
        scores = found["node_scores"][0].sigmoid().tolist() if "node_scores" in found else evidence.activation.tolist()
        scored = [(nodes[node], score) for node, score in zip(evidence.nodes.tolist(), scores, strict=False)]
        scored = sorted((each for each in scored if each[0].key != UNKNOWN_KEY), key=lambda pair: -pair[1])
        likely = [node.name for node, score in scored if "node_scores" in found and score > 0.5]
        if said[0] and (not likely or any(node.name == said[0] for node, _ in scored)):
            likely.insert(0, said[0])
        hops = self.replier.renumbering.of_hops(found["hops"][0].tolist()) if "hops" in found else None
        outcome = Outcome(said[0], said[-1], likely, evidence, self.view, hops, abstention)
        reply = self.replier.reply(text, shown.question, outcome, self._has_answer)
        reply["ranked_by"] = "core score" if self._scores_nodes else "activation"
        reply["nodes"] = [{"name": node.name, "score": score} for node, score in scored[:SHOWN_NODES]]
        return reply

    @property
    def _scores_nodes(self) -> bool:
        return self.pack.channel is not None and self.pack.channel.mechanism.scores_nodes

    def see(self, question: Question) -> Shown:
        return self.store.see(self.view, [question])[0]

    def abstention(self, shown: Shown) -> Abstention | None:
        """A search says when it finds nothing. Any other arm that reads the graph can tell only that it has no node."""
        evidence = shown.evidence
        has_facts = shown.question.mentions or (self.arm.text and len(evidence.edges))
        return evidence.abstention or (Abstention("node") if self.arm.traits.reads_graph and not has_facts else None)

    def _has_answer(self, text: str) -> bool:
        return self.abstention(self.see(self.replier.question(text))) is None

    def row(self, shown: Shown, *, closed: bool = False) -> Row:
        """Return a question's prompt, with the graph path open or `closed`."""
        prompt = self.prompt(shown.question, self.prompting.without_graph() if closed else self.prompting)
        return Row(prompt, None, self.names or "line") if closed else self.continuing(prompt, shown)

    def continuing(self, prompt: list[int], shown: Shown) -> Row:
        if self.abstention(shown):
            return Row(prompt, None, NameTree(self.model.tokenizer, [UNKNOWN]))
        return Row(prompt, shown if self.pack.channel else None, self.names or "line")

    def prompt(self, question: Question, prompting: Prompting) -> list[int]:
        prompts, _ = prompting.prompts(self.store, [question], self.examples, self.model.fits)
        tokens = self.model.items(prompts, [[]], prompting.soft_tokens)[0].prompt
        if len(tokens) >= (longest := self.model.backbone.longest):
            raise InputError(f"The question takes {len(tokens)} tokens, and the model attends over {longest}.")
        return tokens

    def steering(self, rows: Sequence[Row]) -> Steering:
        shown = [row.shown for row in rows if row.shown]
        return Steering(self.pack, self.model.tokenizer, rows, self._shown_to_mechanism(shown) if shown else None)

    def _table(self, shown: Sequence[Shown]) -> SubgraphTable:
        renumbered = [each._replace(evidence=self.replier.renumbering.for_mechanism(each.evidence)) for each in shown]
        states = name_states.of(self.model, self.arm, self.store.graph, shown)
        return SubgraphTable(self.store, {self.view: renumbered}, [self.view], [states])

    def _shown_to_mechanism(self, shown: Sequence[Shown]) -> SubgraphTable:
        """Make the table of this evidence, and give the pack the names and features of its nodes."""
        assert self.pack.channel is not None
        table, graph = self._table(shown), self.replier.renumbering.as_numbered
        if self._counts_nodes and table.stored.nodes.max() >= len(self.replier.renumbering.trained.nodes):
            raise InputError(
                f"{self.arm.mechanism} has weights for each node that it was trained with, and this question's "
                "evidence has a new one. Ask without --graph, or train on the new snapshot."
            )
        features = self.setup.spec.features if self.pack.channel.mechanism.reads_features else None
        self.pack.table = NodeTable(graph, [table], self.model.tokenizer, features, self.model.backbone.device)
        return table

    @cached_property
    def _counts_nodes(self) -> bool:
        """Say whether a user's own mechanism has a table with a row for each node, which a new node would overrun."""
        count = len(self.replier.renumbering.trained.nodes)
        is_own = isinstance(self.arm.part("mechanism"), Part)
        return is_own and any(size in (count, count + 1) for shape in self.pack.shapes.values() for size in shape)

    def _answers(self, rows: list[Row]) -> tuple[list[str], dict[str, Tensor]]:
        """Return each row's greedy answer, and what the mechanism found for the first.

        Two prompts of one length take hardly longer than one. Others go apart, since models differ in taking padding.
        """
        if len(rows[0].prompt) != len(rows[-1].prompt):
            (on, found), (off, _) = self._answers(rows[:1]), self._answers(rows[1:])
            return on + off, found
        backbone, steering, width = self.model.backbone, self.steering(rows), len(rows[0].prompt)
        prompts = torch.tensor([row.prompt for row in rows], device=backbone.device)

        def certain(tokens: Tensor, scores: Tensor) -> Tensor:
            return torch.tensor([each is not None for each in steering.answers(tokens)], device=tokens.device)

        most = min(MOST_NAME_TOKENS if self.names else MOST_TOKENS, backbone.longest - width + 1)
        settings: dict[str, Any] = {"attention_mask": torch.ones_like(prompts), "stopping_criteria": [certain]}
        with replaced(backbone.model, "generation_config", GenerationConfig(max_new_tokens=most, pad_token_id=0)):
            tokens = steering.generate(partial(type(backbone.model).generate, backbone.model, prompts), width, settings)
        cut = (self.model.tokenizer.decode(said).strip() for said in tokens[:, width:].tolist())
        answers = zip(steering.answers(tokens), cut, strict=True)
        return [unended if answer is None else answer for answer, unended in answers], steering.found

    def opens_on(self, passages: Sequence[Question]) -> list[Shown]:
        """Return what the channel carries after each text that is not put as a question: nothing, unless it asks.

        A run was trained to write only where an answer starts, so the text must also end as a question or a cue does.
        """
        asking = {place: each for place, each in enumerate(passages) if each.text.rstrip().endswith(("?", ":"))}
        found = zip(asking, self.store.see(self.view, list(asking.values())) if asking else (), strict=True)
        opened = {place: shown for place, shown in found if not shown.evidence.abstention}
        return [opened.get(place, Shown(NO_EVIDENCE, each)) for place, each in enumerate(passages)]

    def perplexity(self, passages: Sequence[str]) -> dict[str, dict[str, float]]:
        """Compare the run with the base model on each passage's second half, by whether the first names a node."""
        words = [each for passage in passages if len(each := passage.split()) > 1]
        if isinstance(passages, str) or not 0 < len(words) <= MOST_PASSAGES or max(map(len, words)) > MOST_WORDS:
            raise InputError(f"Give a list of up to {MOST_PASSAGES:,} passages, each of 2 to {MOST_WORDS} words.")
        questions = [self.replier.passage(" ".join(w[: len(w) // 2]), " ".join(w[len(w) // 2 :])) for w in words]
        table = self._shown_to_mechanism(self.opens_on(questions)) if self.pack.channel else None
        own, plain = self.prompting._replace(examples=0, template=""), self._evaluator(questions, Prompting())
        outputs = {
            "run": self._evaluator(questions, own).outputs(RunModel(self.pack), table),
            "base": plain.untouched(),
        }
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

    def _evaluator(self, questions: list[Question], prompting: Prompting) -> Evaluator:
        prompts, _ = prompting.prompts(self.store, questions, fits=self.model.fits)
        needs = needs_of([self.arm, UNTOUCHED], self.model.backbone.depth)
        return Evaluator(self.model, prompts, questions, needs, Answering(), soft_tokens=prompting.soft_tokens)

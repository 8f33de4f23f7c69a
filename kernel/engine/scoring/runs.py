"""A finished run on the held-out questions, and again under each of its probes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import torch

from kernel.engine.scoring import judging
from kernel.engine.scoring.evaluator import Evaluator, Outputs
from kernel.engine.scoring.node_probes import NodeScores
from kernel.engine.scoring.passes import RunModel
from kernel.engine.subgraphs import SubgraphTable
from kernel.evidence import audit
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown, View
from kernel.orders import Finished, Run
from kernel.predictions import Choices, Generations, Predictions
from kernel.probes import PROBES
from kernel.specs.spec import Arm


class Prompted(NamedTuple):
    """The held-out questions as an arm is asked them, with any evidence that its prompts were made from."""

    evaluator: Evaluator
    shown: Sequence[Shown] | None
    known: Mapping[str, bool]  # by each question's direct form, if they all have one


class RunScorer:
    def __init__(self, store: EvidenceStore, arm: Arm, run: Run, prompted: Prompted) -> None:
        self.store, self.arm, self.run = store, arm, run
        self.evaluator, self.in_prompts, self.known = prompted

    def untrained(self) -> Finished:
        outputs = self.evaluator.untouched(lists=self._lists(self.in_prompts))
        own = self._judged(outputs, self.evaluator, self.in_prompts)
        return Finished(
            self.run.id, {"": self._traced(own, self.in_prompts, None)}, self._metrics(outputs, self.in_prompts)
        )

    def own(
        self, model: RunModel, table: SubgraphTable | None, trained_on: SubgraphTable | None
    ) -> tuple[Outputs, Choices | Generations]:
        shown = table.shown[model.run] if table else self.in_prompts
        outputs = self.evaluator.outputs(model, table, trained_on=trained_on, lists=self._lists(shown))
        return outputs, self._judged(outputs, self.evaluator, shown)

    def trained(
        self,
        model: RunModel,
        tables: dict[str, SubgraphTable | None],
        trained_on: SubgraphTable | None,
        plain: Evaluator,
    ) -> Finished:
        """`tables` has the evidence by probe, and `plain` the bare questions, for when the graph path is closed."""
        evaluator, table = self.evaluator, tables[""]
        shown = table.shown[model.run] if table else self.in_prompts
        outputs, own = self.own(model, table, trained_on)
        nodes = None
        if shown and outputs.mechanism and "node_scores" in outputs.mechanism:
            nodes = NodeScores(self.store.graph, evaluator, shown, outputs.mechanism["node_scores"])
        found: dict[str, Predictions] = {"": self._traced(own, shown, nodes)}
        for probe in self.arm.probes:
            if probe == "off":
                lists = self._lists(shown)
                closed = plain.outputs(model, lists=lists) if self.arm.tuned_layers else plain.untouched(lists=lists)
                found[probe] = self._judged(closed, plain, None)
            elif probe == "generated":
                said = evaluator.outputs(model, table, generates=True, lists=self._lists(shown))
                found[probe] = self._judged(said._replace(token_scores=None), evaluator, shown)
            elif PROBES[probe].uses_node_scores:
                assert nodes is not None
                ways = {"alone": nodes.alone, "pasted": nodes.pasted, "mixed": nodes.mixed}
                found[probe] = self._judged(ways[probe](), evaluator, shown)
            else:
                found[probe] = self.own(model, tables[probe], trained_on)[1]
        metrics = self._metrics(outputs, shown)
        if "edited" in self.arm.probes and (edited := tables["edited"]):
            pairs = zip(edited.shown[model.run], evaluator.questions, strict=True)
            metrics["edited_share"] = fmean(each.question != question for each, question in pairs)
        return Finished(self.run.id, found, metrics)

    @staticmethod
    def _lists(shown: Sequence[Shown] | None) -> bool:
        """The model need not list the answers where a search has found them all."""
        return not shown or shown[0].evidence.answers is None

    def _judged(self, outputs: Outputs, evaluator: Evaluator, shown: Sequence[Shown] | None) -> Choices | Generations:
        made = judging.judged(self.store, outputs, evaluator, shown, self.run.seed)
        questions = [each.question for each in shown] if shown else evaluator.questions
        return replace(made, known=[self.known[each.direct] for each in questions]) if self.known else made

    def _traced(
        self, made: Choices | Generations, shown: Sequence[Shown] | None, nodes: NodeScores | None
    ) -> Predictions:
        if not shown:
            return made
        view = View.of(self.arm, self.run.seed)
        sought = [each._replace(question=view.sought(each.question)) for each in shown]
        if view.retrieval.finds_bridges and not all(each.question.bridges for each in shown):
            return made  # With no bridge to compare with, nothing tells how far a question got.
        return replace(made, traces=audit.traces(self.store, sought, nodes.top if nodes else None))

    def _metrics(self, outputs: Outputs, shown: Sequence[Shown] | None) -> dict[str, float]:
        """Return the figures that are not a mean over the stored predictions."""
        metrics = {"prompt_tokens": self.evaluator.prompt_tokens}
        if outputs.mechanism and "vector" in outputs.mechanism:
            # This is how much of the graph vector's size differs between questions. It is 0 when it is a constant.
            vectors = outputs.mechanism["vector"]
            metrics["vector_spread"] = float(torch.dist(vectors, vectors.mean(0)) / vectors.norm().clamp(min=1e-12))
        if shown:
            view = View.of(self.arm, self.run.seed)
            if learned := self.store.learned.get(view.as_trained):
                metrics["parameters"] = float(sum(each.numel() for each in learned.values()))
            if (changed := audit.answers_changed(self.store, view, self.evaluator.questions)) is not None:
                metrics["answers_changed"] = changed
        return metrics

"""This module runs the toy. A seed's arms share one trained ranker, which is too quick to need checkpoints."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from graphstore.graph import Floats
from kernel.orders import Emit, Finished, Metrics, Progress, Run, Started, WorkOrder
from kernel.predictions import NodeSets, SetCounts
from kernel.questions import Split
from kernel.systems.toy import graphs, model, symbolic_reader
from kernel.systems.toy.graphs import Bools, Graphs
from kernel.systems.toy.options import ToyOptions
from kernel.tasks.toy import SIZES

if TYPE_CHECKING:
    from kernel.engine.encoding import LanguageModel

TOLERANCE = 1e-7


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    toy, done, total = _Toy(order, emit), 0, sum(len(pack.runs) for pack in order.packs)
    for pack in order.packs:
        seed, train = pack.runs[0].seed, order.spec.arms[pack.runs[0].arm].train
        emit(Progress(f"training the ranker at seed {seed}", pack.id, done / total, None))
        drawn = toy.drawn[seed]
        trained = model.train(seed, drawn["train"], drawn["dev"], train.steps, train.learning_rate)
        ids = [each.id for each in pack.runs]
        emit(Metrics(ids, ["loss", "dev/loss"], 1, [[trained.losses, trained.dev_losses]] * len(ids)))
        checks = {
            "gradient_error": model.gradient_error(model.first_weights(seed), drawn["train"]),
            "relabelling_error": model.relabelling_error(trained.weights, drawn[toy.split], seed),
        }
        if max(checks.values()) > TOLERANCE:
            raise ArithmeticError(f"The toy fails its own checks: {checks}")
        for each in pack.runs:
            if stopping():
                return
            emit(Progress(f"reading for {each.arm}", pack.id, done / total, None))
            toy.finish(each, trained.weights, checks)
            done += 1


class _Toy:
    def __init__(self, order: WorkOrder, emit: Emit) -> None:
        self.order, self.emit = order, emit
        self.split: Split = "dev" if len(order.held_out) == SIZES["dev"] else "test"
        self.drawn = {seed: {split: graphs.draw(seed, split) for split in SIZES} for seed in order.spec.seeds}
        graphs.check_unique([each for splits in self.drawn.values() for each in splits.values()])
        self.started = Started.on("CPU", "fp64", ["numpy"])

    @cached_property
    def reader(self) -> LanguageModel:
        from kernel.engine.encoding import LanguageModel
        from kernel.training import hardware

        hardware.prepare_process()
        return LanguageModel(self.order.spec.backbone, hardware.choose_device(self.order.device))

    def finish(self, run: Run, weights: Floats, checks: dict[str, float]) -> None:
        arm, held_out = ToyOptions(**self.order.spec.arms[run.arm].options), self.drawn[run.seed][self.split]
        started, given = self.started, None
        if arm.evidence == "none":
            answers: Bools = model.forward(weights, graphs.altered(held_out, arm.edges)).logits >= 0
        else:
            given = _prompts(weights, held_out, arm)
            if arm.reader == "symbolic":
                answers = symbolic_reader.as_mask([symbolic_reader.traverse(prompt) for prompt in given])
            else:
                from kernel.systems.toy import model_reader

                dev, started = self.drawn[run.seed]["dev"], self.reader.started
                cut = model_reader.threshold(
                    model_reader.leanings(self.reader, _prompts(weights, dev, arm)), dev.labels
                )
                answers = model_reader.leanings(self.reader, given) >= cut
        texts = [" ".join(map(str, np.flatnonzero(row))) for row in answers]
        scores = NodeSets(
            [SetCounts(*each) for each in symbolic_reader.counts(answers, held_out.labels).tolist()], texts
        )
        learned = {"parameters": float(len(weights))} | {f"weight/{i}": w for i, w in enumerate(weights.tolist())}
        self.emit(started)
        self.emit(
            Finished(run.id, {"": scores}, symbolic_reader.metrics(answers, held_out.labels, given) | checks | learned)
        )


def _prompts(weights: Floats, drawn: Graphs, arm: ToyOptions) -> list[symbolic_reader.Prompt]:
    shown = graphs.altered(drawn, arm.edges)
    return symbolic_reader.prompts(shown, model.forward(weights, shown).logits, arm.evidence, arm.k)

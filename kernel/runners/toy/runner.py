"""The toy as a work order. A seed's arms share one trained ranker, which is too quick to need checkpoints."""

import platform
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from graphstore.graph import Floats
from kernel import provenance
from kernel.orders import Emit, Finished, Metrics, Progress, Run, Scores, Started, WorkOrder
from kernel.runners.toy import graphs, model, reading
from kernel.runners.toy.graphs import SIZES, Bools, Graphs
from kernel.tasks.questions import Split
from kernel.tasks.toy import ToyArm

if TYPE_CHECKING:
    from kernel.engine.reading import Reader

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
        libraries = {"python": platform.python_version(), "numpy": np.__version__}
        self.environment = {
            "device": "CPU",
            "precision": "fp64",
            "code": provenance.code_version(),
            "libraries": libraries,
        }

    @cached_property
    def reader(self) -> "Reader":
        from kernel.engine import hardware
        from kernel.engine.reading import Reader

        hardware.prepare_process()
        return Reader(self.order.spec.backbone, hardware.choose_device(self.order.device))

    def finish(self, run: Run, weights: Floats, checks: dict[str, float]) -> None:
        arm, held_out = ToyArm(**self.order.spec.arms[run.arm].options), self.drawn[run.seed][self.split]
        environment, given = self.environment, None
        if arm.evidence == "none":
            answers: Bools = model.forward(weights, graphs.altered(held_out, arm.edges)).logits >= 0
        else:
            given = _prompts(weights, held_out, arm)
            if arm.reader == "symbolic":
                answers = reading.as_mask([reading.traverse(prompt) for prompt in given])
            else:
                from kernel.runners.toy import model_reader

                dev, environment = self.drawn[run.seed]["dev"], self.reader.environment
                cut = model_reader.threshold(
                    model_reader.leanings(self.reader, _prompts(weights, dev, arm)), dev.labels
                )
                answers = model_reader.leanings(self.reader, given) >= cut
        wrong = (answers != held_out.labels).any(1).astype(int).tolist()
        texts = [" ".join(map(str, np.flatnonzero(row))) for row in answers]
        scores = Scores(reading.counts(answers, held_out.labels).tolist(), [0] * len(wrong), wrong, None, texts)
        learned = {"parameters": float(len(weights))} | {f"weight/{i}": w for i, w in enumerate(weights.tolist())}
        self.emit(Started(environment))
        self.emit(Finished(run.id, {"": scores}, reading.metrics(answers, held_out.labels, given) | checks | learned))


def _prompts(weights: Floats, drawn: Graphs, arm: ToyArm) -> list[reading.Prompt]:
    shown = graphs.altered(drawn, arm.edges)
    return reading.prompts(shown, model.forward(weights, shown).logits, arm.evidence, arm.k)

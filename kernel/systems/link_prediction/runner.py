"""Link prediction as a work order: one run at a time, in fp32, with no language model."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from graphstore.graph import Graph, Ints, with_inverses
from kernel.orders import Checkpointed, Emit, Finished, Pack, WorkOrder
from kernel.predictions import Ranks
from kernel.systems.link_prediction.options import LinkOptions
from kernel.systems.link_prediction.propagation import Edges, Propagation
from kernel.tasks.links import UNSEEN
from kernel.training import checkpoints, hardware, loop
from kernel.training.loop import Job, schedule
from kernel.training.modules import ModuleStage

QUERIES_AT_ONCE = 64


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    hardware.prepare_process()
    device, job = hardware.choose_device(order.device), Job.of(order, emit, stopping)
    emit(hardware.started(device, "fp32"))
    for pack in order.packs:
        arm = order.spec.arms[pack.runs[0].arm]
        job.progress.planned[pack.runs[0].arm] += arm.train.steps
    unseen = order.graph.nodes[order.held_out[0].entity].region == UNSEEN
    seen = _World(order.graph, device, unseen=False)
    asked = _World(order.graph, device, unseen=True) if unseen else seen
    for pack in order.packs:
        if not stopping():
            _Run(job, pack, seen, asked).train_and_score()


class _World:
    """This holds the entities that are ranked together, renumbered, with the training edges among them."""

    def __init__(self, graph: Graph, device: torch.device, *, unseen: bool) -> None:
        inside = np.array([(node.region == UNSEEN) == unseen for node in graph.nodes])
        self.number, self.nodes, self.device = np.cumsum(inside) - 1, np.flatnonzero(inside), device
        rows, relations = inside[graph.triples[:, 0]], len(graph.relations)
        known = self.renumbered(graph.triples[rows & graph.in_split("train")])
        self.edges = Edges(known, len(self.nodes), relations, device)
        self.queries = with_inverses(known, relations)
        self.known_answers = _answers(self.queries)
        self.all_answers = _answers(with_inverses(self.renumbered(graph.triples[rows]), relations))

    def renumbered(self, triples: Ints) -> Ints:
        return np.stack([self.number[triples[:, 0]], triples[:, 1], self.number[triples[:, 2]]], axis=1)

    def scores(self, model: Propagation, queries: Ints, kept: Tensor | None = None) -> Tensor:
        """Score every node, leaving out the other true answers: those known in training, or else all."""
        answers = self.known_answers if model.training else self.all_answers
        others = np.zeros((len(queries), len(self.nodes)), dtype=bool)
        for row, (head, relation, tail) in zip(others, queries.tolist(), strict=True):
            row[answers[head, relation]] = True
            row[tail] = False
        heads, relations, _ = torch.from_numpy(queries).to(self.device).T
        scores: Tensor = model(self.edges, heads, relations, kept)
        return scores.masked_fill(torch.from_numpy(others).to(self.device), -torch.inf)


def _answers(triples: Ints) -> dict[tuple[int, int], list[int]]:
    answers = defaultdict(list)
    for head, relation, tail in triples.tolist():
        answers[head, relation].append(tail)
    return answers


def ranks(scores: Tensor, answers: Tensor) -> Tensor:
    """Return each answer's rank, counted from 1, with ties at their mean rank."""
    right = scores.gather(1, answers[:, None])
    found = (scores > right).sum(1) + ((scores == right).sum(1) + 1) / 2
    return found.masked_fill(scores.isnan().any(1), torch.nan)


class _Run:
    def __init__(self, job: Job, pack: Pack, seen: _World, asked: _World) -> None:
        self.job, self.order, self.pack, self.seen, self.asked = job, job.order, pack, seen, asked
        [self.run] = pack.runs
        arm = job.order.spec.arms[self.run.arm]
        torch.manual_seed(self.run.seed)
        self.model = Propagation(LinkOptions(**arm.options), len(job.order.graph.relations)).to(seen.device)
        self.batches = schedule(torch.zeros(len(seen.queries)), self.run.seed, arm.train.steps, arm.train.batch_size)
        self.stage = ModuleStage(self.model, "loss", self._loss, arm.train)
        if pack.checkpoint:
            self.stage.restore(checkpoints.load(Path(pack.checkpoint)))

    def train_and_score(self) -> None:
        self.job.progress.announce(f"training {self.run.arm} at seed {self.run.seed}", self.pack.id)
        dev = loop.DevScore("dev/mrr", lambda: [float((1 / self._ranks()[0]).mean())])
        loop.train(self.job, self.stage, [self.run.id], (self.run.arm, 1), self._save, dev)
        if self.stage.done == self.stage.steps:
            self._finish()

    def _loss(self, step: int) -> Tensor:
        """The asked edges are left out of the graph, in both directions, as a held-out edge is."""
        seen, items = self.seen, self.batches[step].numpy()
        queries = seen.queries[items]
        kept = torch.ones(2, len(seen.queries) // 2)
        kept[:, items % kept.shape[1]] = 0
        scores = seen.scores(self.model.train(), queries, kept.flatten().to(seen.device))
        return F.cross_entropy(scores, torch.from_numpy(queries[:, 2]).to(seen.device))

    @torch.no_grad()
    def _ranks(self) -> tuple[Tensor, Tensor]:
        """Return each held-out answer's rank, and the node that came first."""
        queries = self.asked.renumbered(np.array([(q.entity, *q.path, *q.option_nodes) for q in self.order.held_out]))
        parts = np.array_split(queries, -(-len(queries) // QUERIES_AT_ONCE))
        scores = torch.cat([self.asked.scores(self.model.eval(), part).cpu() for part in parts])
        return ranks(scores, torch.from_numpy(queries[:, 2])), scores.argmax(1)

    def _finish(self) -> None:
        found, first = self._ranks()
        names = [self.order.graph.nodes[self.asked.nodes[node]].name for node in first.tolist()]
        parameters = float(sum(weight.numel() for weight in self.model.parameters()))
        self.job.emit(
            Finished(self.run.id, {"": Ranks((1 / found.double()).tolist(), names)}, {"parameters": parameters})
        )

    def _save(self) -> None:
        if self.order.checkpoints:
            path = checkpoints.write(Path(self.order.checkpoints), self.pack.id, self.stage.state())
            self.job.emit(Checkpointed(self.pack.id, str(path), 0, self.stage.done))

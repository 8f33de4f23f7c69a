"""Link prediction as a work order: one run at a time, in fp32, with no language model."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from graphstore.graph import Graph, Ints, with_inverses
from kernel.engine import checkpoints, hardware
from kernel.engine.frozen.batches import schedule
from kernel.engine.progress import Estimator
from kernel.orders import Checkpointed, Emit, Finished, Metrics, Pack, Scores, Started, WorkOrder
from kernel.runners.propagation import Edges, Propagation
from kernel.tasks.links import UNSEEN, LinkArm

QUERIES_AT_ONCE = 64


def run(order: WorkOrder, emit: Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    hardware.prepare_process()
    device, progress = hardware.choose_device(order.device), Estimator(emit)
    emit(Started(hardware.describe(device, "fp32")))
    for pack in order.packs:
        arm = order.spec.arms[pack.runs[0].arm]
        progress.planned[pack.runs[0].arm] += arm.train.steps
    unseen = order.graph.nodes[order.held_out[0].source].region == UNSEEN
    seen = _World(order.graph, device, unseen=False)
    asked = _World(order.graph, device, unseen=True) if unseen else seen
    for pack in order.packs:
        if not stopping():
            _Run(order, pack, emit, seen, asked).carry_out(progress, stopping)


class _World:
    """The entities that are ranked together, renumbered, with the training edges among them."""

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
        """With the other true answers out of the running: those known in training, or else all."""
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
    """From 1, with ties at their mean rank."""
    right = scores.gather(1, answers[:, None])
    found = (scores > right).sum(1) + ((scores == right).sum(1) + 1) / 2
    return found.masked_fill(scores.isnan().any(1), torch.nan)


class _Run:
    def __init__(self, order: WorkOrder, pack: Pack, emit: Emit, seen: _World, asked: _World) -> None:
        self.order, self.pack, self.emit, self.seen, self.asked = order, pack, emit, seen, asked
        [self.run] = pack.runs
        arm = order.spec.arms[self.run.arm]
        self.train, self.done = arm.train, 0
        torch.manual_seed(self.run.seed)
        self.model = Propagation(LinkArm(**arm.options), len(order.graph.relations)).to(seen.device)
        self.optimiser = torch.optim.AdamW(self.model.parameters(), weight_decay=self.train.weight_decay, fused=True)
        if pack.checkpoint:
            self._restore(checkpoints.load(Path(pack.checkpoint)))

    def carry_out(self, progress: Estimator, stopping: Callable[[], bool]) -> None:
        progress.announce(f"training {self.run.arm} at seed {self.run.seed}", self.pack.id)
        progress.planned[self.run.arm] -= self.done
        advance, steps, checks = progress.counter(self.run.arm, 1), self.train.steps, self.order.progress_checks
        batches = schedule(torch.zeros(len(self.seen.queries)), self.run.seed, steps, self.train.batch_size).numpy()
        due, stops = (
            time.monotonic() + self.order.checkpoint_seconds,
            {steps * (i + 1) // checks for i in range(checks)},
        )
        while self.done < steps and not stopping():
            self.emit(Metrics([self.run.id], ["loss"], self.done + 1, [[[self._step(batches[self.done])]]]))
            self.done += 1
            advance(1)
            if self.done in stops:
                self.emit(Metrics([self.run.id], ["dev/mrr"], self.done, [[[float((1 / self._ranks()[0]).mean())]]]))
            if self.done < steps and time.monotonic() >= due:
                self._save()
                due = time.monotonic() + self.order.checkpoint_seconds
        self._save()
        if self.done == steps:
            self._finish()

    def _step(self, items: Ints) -> float:
        """The asked edges are left out of the graph, in both directions, as a held-out edge is."""
        seen, queries = self.seen, self.seen.queries[items]
        kept = torch.ones(2, len(seen.queries) // 2)
        kept[:, items % kept.shape[1]] = 0
        scores = seen.scores(self.model.train(), queries, kept.flatten().to(seen.device))
        loss = F.cross_entropy(scores, torch.from_numpy(queries[:, 2]).to(seen.device))
        self.optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.train.clip)
        factor = 1 - self.done / self.train.steps if self.train.schedule == "linear" else 1
        self.optimiser.param_groups[0]["lr"] = self.train.learning_rate * factor
        self.optimiser.step()
        return loss.item()

    @torch.no_grad()
    def _ranks(self) -> tuple[Tensor, Tensor]:
        """Each held-out answer's rank, and the node that came first."""
        queries = self.asked.renumbered(np.array([(q.source, *q.path, *q.option_nodes) for q in self.order.held_out]))
        parts = np.array_split(queries, -(-len(queries) // QUERIES_AT_ONCE))
        scores = torch.cat([self.asked.scores(self.model.eval(), part).cpu() for part in parts])
        return ranks(scores, torch.from_numpy(queries[:, 2])), scores.argmax(1)

    def _finish(self) -> None:
        found, first = self._ranks()
        choices = torch.where(found.isnan(), -1, (found > 1).long()).tolist()
        names = [self.order.graph.nodes[self.asked.nodes[node]].name for node in first.tolist()]
        scores = Scores((1 / found.double())[:, None].tolist(), [0] * len(choices), choices, None, names)
        metrics = {f"hits_at_{k}": float((found <= k).double().mean()) for k in (1, 3, 10)}
        metrics["parameters"] = float(sum(weight.numel() for weight in self.model.parameters()))
        self.emit(Finished(self.run.id, {"": scores}, metrics))

    def _save(self) -> None:
        if self.order.checkpoints:
            moments = self.optimiser.state_dict()["state"]
            tensors = {f"optimiser/{i}/{key}": value for i, each in moments.items() for key, value in each.items()}
            tensors |= {"done": torch.tensor(self.done), **self.model.state_dict()}
            path = checkpoints.write(Path(self.order.checkpoints), self.pack.id, tensors)
            self.emit(Checkpointed(self.pack.id, str(path), 0, self.done))

    def _restore(self, saved: dict[str, Tensor]) -> None:
        self.done = int(saved["done"])
        self.model.load_state_dict({name: saved[name] for name in self.model.state_dict()})
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name in (name for name in saved if name.startswith("optimiser/")):
            _, index, key = name.split("/")
            moments[int(index)][key] = saved[name]
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": dict(moments)})

"""One stage of training for a pack: a mechanism's warm-up, or the steps through the model.

A step reads its place in the schedule from the device and writes its metrics there, so on CUDA it is
captured once and replayed with no input, and metrics come back without stalling it.
"""

import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from kernel.engine.frozen.batches import Budget
from kernel.engine.optimiser import Optimiser
from kernel.engine.pack import EAGER, Inputs, PackedRuns
from kernel.failures import is_out_of_memory
from kernel.training import hardware
from kernel.training.loop import REPORT_SECONDS, Report, schedule

LOG_STEPS = 1024  # the device's log is a ring of this many
CPU_TOKENS = 2048  # at once: more is no faster, and a CPU that runs out of memory is killed, with no second try
EAGER_STEPS = 2  # before capture, so that libraries have made their handles and compiled kernels


class MicrobatchSize(NamedTuple):
    """How a step is cut up to fit in memory. It changes the rounding, so a checkpoint records it."""

    runs: int  # at once
    items: int  # of each run at once

    def halved(self) -> MicrobatchSize | None:
        if self.runs > 1:
            return self._replace(runs=-(-self.runs // 2))
        return self._replace(items=-(-self.items // 2)) if self.items > 1 else None


class PackStage:
    def __init__(
        self,
        pack: PackedRuns,
        inputs: Inputs,
        seeds: Sequence[int],
        learning_rates: Sequence[float],
        *,
        warmup: bool,
    ) -> None:
        self.pack, self.inputs, self.warmup = pack, inputs, warmup
        arm, cache, self.device = pack.arm, inputs.cache, pack.backbone.device
        self.steps, size = arm.train.steps, arm.train.batch_size
        if warmup:
            self.steps, size = arm.traits.own_warmup_steps, arm.traits.warmup_batch_size
        lengths = cache.slot_counts * (cache.prefix_lengths.max() + 1) + cache.prefix_lengths
        self.schedule = torch.stack([schedule(lengths, seed, self.steps, size) for seed in seeds], 1)
        self.done = 0
        self.kernels, self.seed = EAGER, seeds[0]
        self._budgets: dict[MicrobatchSize, Budget] = {}
        self.microbatch = MicrobatchSize(len(seeds), size)
        if self.device.type == "cpu" and not warmup:
            tokens = pack.tokens_a_question(cache)
            while self.microbatch.runs * self.microbatch.items * tokens > CPU_TOKENS and (
                less := self.microbatch.halved()
            ):
                self.microbatch = less

        trained = slice(pack.mechanism_size if warmup else None)
        run_rates = torch.tensor(learning_rates, device=self.device)[:, None]
        scaled = pack.backbone.dtype == torch.float16 and not warmup
        self.optimiser = Optimiser(pack.weights[:, trained], run_rates, pack.rates[trained], arm.train, scaled=scaled)
        self.decays = warmup or arm.train.schedule == "linear"

        self.loss_names = [] if warmup else ["loss"]
        if pack.channel and pack.channel.mechanism.learns_node_scores():
            self.loss_names.append("node_loss")
        self.logged = self._logged_names() if pack.channel else []
        gates = [f"gate/{layer}" for layer in arm.layers]
        self.names = ["warmup/node_loss"] if warmup else [*self.loss_names, *self.logged, "grad_norm", *gates]

        self._schedule = self.schedule.to(self.device)
        self._at = torch.zeros(1, dtype=torch.long, device=self.device)
        self._log = torch.zeros(LOG_STEPS, len(seeds), len(self.names), device=self.device)
        self._graph: torch.cuda.CUDAGraph | None = None
        self.replays = self.device.type == "cuda" and arm.packs and not cache.spilled and not pack.backbone.is_plain

    @torch.no_grad()
    def _logged_names(self) -> list[str]:
        """What a user's mechanism logs, found by trying it on one question."""
        assert self.pack.channel is not None
        self.pack.channel.eval()
        item = torch.zeros(1, 1, dtype=torch.long, device=self.device)
        sums = self.pack.losses(self.pack.weights[:1], slice(1), self.inputs, item, None, EAGER)
        return [name for name in sums if name.startswith("log/")]

    def gradient(self, items: Tensor) -> tuple[Tensor, Tensor]:
        """Of each run's scaled loss on `items` [runs, B], and the losses themselves [runs, names]."""
        rows, microbatch = self.optimiser.weights, self.microbatch
        tokens = (self.inputs.cache.places.slots[items] >= 0).sum((1, 2))
        values, names = [], self.loss_names + self.logged
        gradient = torch.empty_like(rows) if microbatch.runs < len(rows) else None
        for start in range(0, len(rows), microbatch.runs):
            runs = slice(start, start + microbatch.runs)
            leaf = rows[runs].detach().requires_grad_()
            total = torch.zeros(len(leaf), len(names), device=self.device)
            for part in items[runs].split(microbatch.items, 1):
                sums = self.pack.losses(leaf, runs, self.inputs, part, self._budget(), self.kernels)
                means = [sums[n] / (tokens[runs] if n == "loss" else items.shape[1]) for n in names]
                losses = torch.stack(means, 1)
                (losses * self.optimiser.scale[runs]).sum().backward()
                total += losses.detach()
            assert leaf.grad is not None
            if gradient is None:
                return leaf.grad, total
            gradient[runs] = leaf.grad
            values.append(total)
        assert gradient is not None
        return gradient, torch.cat(values)

    def choose_first_gates(self) -> None:
        """Try the mechanism's open gate against a shut one, and let each run start from the better."""
        channel = self.pack.channel
        if not (channel and channel.learns_gates and channel.mechanism.open_gate):
            return
        gates, losses = self.pack.named(self.pack.weights)["gates"], []
        for gate in (0.0, channel.mechanism.open_gate):
            gates.fill_(gate)
            losses.append(self._first_loss())
        gates.mul_(losses[1] < losses[0])

    @torch.no_grad()
    def _first_loss(self) -> Tensor:
        """Return each run's loss on its first batch, as [runs, 1]."""

        def of_run(run: int, at_once: int) -> Tensor:
            pack, rows, total = self.pack, slice(run, run + 1), torch.zeros(1, device=self.device)
            for items in self.schedule[0, rows].split(at_once, 1):
                budget = Budget.of(self.inputs.cache, items, pack.live_prompt)
                total += pack.losses(pack.weights[rows], rows, self.inputs, items.to(self.device), budget, EAGER)[
                    "loss"
                ]
            return total

        runs = range(len(self.pack.weights))
        return torch.stack([hardware.fitting(self.microbatch.items, partial(of_run, run)) for run in runs])

    def _budget(self) -> Budget | None:
        """One shape for all steps on CUDA, where the step is replayed; on the CPU, just what this one needs."""
        if self.warmup:
            return None
        if self.device.type != "cuda" or self.microbatch not in self._budgets:
            items = self.schedule if self.device.type == "cuda" else self.schedule[self.done]
            each = [
                Budget.of(self.inputs.cache, p, self.pack.live_prompt) for p in items.split(self.microbatch.items, -1)
            ]
            self._budgets[self.microbatch] = Budget(*map(max, zip(*each, strict=True)))
        return self._budgets[self.microbatch]

    def _step(self) -> None:
        arm = self.pack.arm
        if not arm.packs:
            torch.manual_seed(hash((self.seed, self.done)))  # for dropout and the like, and the same on resuming
        if arm.gate_ramp and arm.gate != "learned" and not self.warmup:
            opened = ((self._at + 1) / arm.gate_ramp).clamp(max=1)
            self.pack.named(self.pack.weights)["gates"].copy_(arm.gate * opened)
        gradient, losses = self.gradient(self._schedule[self._at][0])
        factor = 1 - self._at / self.steps if self.decays else torch.ones_like(self._at)
        norm = self.optimiser.step(gradient, factor)
        if not self.warmup:
            gates = self.pack.named(self.pack.weights).get("gates", losses[:, :0])
            losses = torch.cat([losses, norm[:, None], gates], 1)
        self._log[self._at % LOG_STEPS] = losses[None]
        self._at += 1

    def _capture(self) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph):
                self._step()
        except RuntimeError:
            graph.reset()  # or its memory pool would stay, and leave no room for a smaller step either
            raise
        return graph

    def _advance(self, eager: bool) -> None:
        while True:
            try:
                if eager:
                    self._step()
                    return
                self._graph = self._graph or self._capture()
                self._graph.replay()
                return
            except RuntimeError as error:
                self._recover(error, captured=not eager)
            eager = True
            hardware.reclaim()

    def _recover(self, error: RuntimeError, *, captured: bool) -> None:
        """Find a way to take the step again, or raise the error. No step changes a weight before it can fail."""
        if is_out_of_memory(error):
            if (smaller := self.microbatch.halved()) is None:
                raise error
            self.microbatch = smaller
        elif captured and self._graph is None:
            warnings.warn(f"Training without CUDA graphs, which failed: {error}", stacklevel=1)
            self.replays = False
        elif self.kernels is not EAGER:  # such as no C compiler for Triton
            warnings.warn(f"Training without torch.compile, which failed: {error}", stacklevel=1)
            self.kernels = EAGER
        else:
            raise error

    def run(self, last: int, stopping: Callable[[], bool], due: float) -> Iterator[Report]:
        """Train to step `last`, until `stopping()`, or until the monotonic clock is `due`. Reports every step."""
        self._at.fill_(self.done)
        if self.pack.channel:
            self.pack.channel.train()
        pending: deque[tuple[torch.cuda.Event | None, Report]] = deque()
        count = 1
        eager_until = self.done + (EAGER_STEPS if self._graph is None else 0)
        while self.done < last:
            start, began = self.done, time.monotonic()
            for _ in range(min(count, last - start, LOG_STEPS - start % LOG_STEPS)):
                self._advance(eager=not self.replays or self.done < eager_until)
                self.done += 1
            values = self._log[start % LOG_STEPS :][: self.done - start].to("cpu", non_blocking=True, copy=True)
            copied = torch.cuda.current_stream().record_event() if self.device.type == "cuda" else None
            pending.append((copied, Report(start + 1, values.permute(1, 2, 0))))
            stop = self.done == last or stopping() or time.monotonic() >= due
            # On CUDA the newest chunk stays in flight while the one before it is read.
            while len(pending) > (0 if stop or copied is None else 1):
                event, report = pending.popleft()
                if event:
                    event.synchronize()
                yield report
            if stop:
                return
            count = max(1, min(2 * count, int(count * REPORT_SECONDS / (time.monotonic() - began + 1e-9))))

    @property
    def is_captured(self) -> bool:
        return self._graph is not None

    def release(self) -> None:
        """Free the captured step's memory."""
        self._graph = None

    def summary(self, run: int) -> dict[str, float]:
        weights = self.pack.weights[run]
        summary = {
            "parameters": float((self.pack.rates > 0).sum()),
            "weight_norm": float(weights.norm()),
            "skipped_steps": float(self.optimiser.skipped[run]),
        }
        if self.pack.channel:
            summary["gate"] = float(self.pack.named(weights[None])["gates"].abs().max())
        return summary

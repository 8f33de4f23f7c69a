"""Runs that go through the model together. Their weights are the rows of one fp32 matrix."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional as F

from kernel.engine.attention import Attending
from kernel.engine.backbone import Arguments, Backbone, call_layer
from kernel.engine.batches import Batch, Budget
from kernel.engine.cache import Cache, Needs, take
from kernel.engine.channel import UNFROZEN_RATE, Channel, unfrozen_weights
from kernel.engine.evidence import Exhibits, NodeTable, Subgraphs
from kernel.engine.losses import token_losses
from kernel.engine.trees import Places
from kernel.mechanisms.mechanism import Answer, Context, Findings, Setting
from kernel.specs.spec import Arm

Weights = dict[str, Tensor]  # each [runs, ...]


class Material(NamedTuple):
    """A split as one pack sees it."""

    cache: Cache
    exhibits: Exhibits


def first_layer(arm: Arm, depth: int) -> int:
    return min([*arm.layers, *arm.unfreeze], default=depth)


def has_live_prompt(arm: Arm) -> bool:
    """Whether anything trainable affects the prompt's tokens."""
    return bool(arm.unfreeze) or (arm.positions == "all" and bool(arm.layers))


def needs_of(arms: Sequence[Arm], depth: int) -> Needs:
    cached = [first_layer(arm, depth) for arm in arms if not has_live_prompt(arm)]
    return Needs({first_layer(arm, depth) for arm in arms}, set(range(min(cached, default=depth), depth)))


def inject(hidden: Tensor, addition: Tensor) -> Tensor:
    rms = hidden.float().square().mean(-1, keepdim=True).sqrt()
    return (hidden + rms * addition).to(hidden.dtype)


class Kernels(NamedTuple):
    """The parts of a step that are worth compiling. One compiled layer serves the whole stack."""

    layer: Callable[..., Tensor] = call_layer
    token_losses: Callable[..., Tensor] = token_losses
    inject: Callable[..., Tensor] = inject

    def compiled(self) -> "Kernels":
        torch.compiler.reset()  # other packs' shapes would count towards the limit on recompiling
        return Kernels(*(torch.compile(kernel, dynamic=False) for kernel in self))


EAGER = Kernels()


class PackedRuns:
    def __init__(self, backbone: Backbone, arm: Arm, seeds: Sequence[int], setting: Setting, table: NodeTable) -> None:
        self.backbone, self.arm, self.table = backbone, arm, table
        self.first, self.live_prompt = first_layer(arm, backbone.depth), has_live_prompt(arm)
        channels = [Channel(arm, setting, seed) for seed in seeds] if arm.layers else []
        self.channel = channels[0].to(backbone.device) if channels else None
        unfrozen = unfrozen_weights(backbone.layers, arm)
        # The mechanism's weights come first, so that a warm-up trains a slice of each row.
        own = sorted(dict(channels[0].named_parameters()), key=lambda n: "." not in n) if channels else []
        rows = [{name: c.get_parameter(name) for name in own} | unfrozen for c in channels] or [unfrozen] * len(seeds)
        self.shapes = {name: weight.shape for name, weight in rows[0].items()}
        self.sizes = [shape.numel() for shape in self.shapes.values()]
        self.mechanism_size = sum(s.numel() for name, s in self.shapes.items() if name.startswith("mechanism."))
        self.weights = torch.empty(len(seeds), sum(self.sizes), device=backbone.device)
        for name, stacked in self.named(self.weights).items():
            for place, row in zip(stacked, rows, strict=True):
                place.copy_(row[name].detach())
        rates = [channels[0].rate(name) if name in own else UNFROZEN_RATE for name in self.shapes]
        self.rates = torch.tensor(rates).repeat_interleave(torch.tensor(self.sizes, dtype=torch.long))
        self.rates = self.rates.to(backbone.device)

    def named(self, rows: Tensor) -> Weights:
        """Views of the parameters in `rows`, which may stop after the mechanism's."""
        count = len(self.sizes) if rows.shape[1] == sum(self.sizes) else sum("mechanism." in n for n in self.shapes)
        parts = zip(self.shapes.items(), rows.split(self.sizes[:count], 1) if count else (), strict=False)
        return {name: part.view(len(rows), *shape) for (name, shape), part in parts}

    def consult(
        self, weights: Weights, cache: Cache, places: Places, subgraphs: Subgraphs, *, voiced: bool
    ) -> Findings:
        """Each run's mechanism on its own questions. Everything returned has the runs first."""
        assert self.channel is not None
        prompt = torch.cat([places.prefix, places.slots[..., :1]], -1)
        inputs: list[Any] = [
            Context(
                take(cache.hidden[self.first], prompt).float(),
                prompt >= 0,
                subgraphs.nodes,
                subgraphs.linked,
                subgraphs.activation,
                self.table.features[self.table.row[subgraphs.nodes]],
                subgraphs.edges,
            )
        ]
        if voiced:
            inputs.append(Answer(places.read, self.table.names_of(subgraphs.nodes, places.read.shape[-1])))
        own = {name: weight for name, weight in weights.items() if not name.startswith("layer")}
        findings: Findings = torch.vmap(partial(functional_call, self.channel))(own, tuple(inputs))
        return findings

    def slots(
        self, weights: Weights, cache: Cache, batch: Batch, additions: Tensor | None, kernels: Kernels = EAGER
    ) -> Tensor:
        """The last layer's output where an answer token is predicted: [runs, budget.slots, D]."""
        backbone = self.backbone
        _, arguments = backbone.enter(cache.tokens[batch.stream], cache.positions[batch.stream])
        hidden, bias = take(cache.hidden[self.first], batch.stream), backbone.bias(batch.visible)
        for layer in range(self.first, backbone.depth):
            if additions is not None and layer in self.arm.layers:
                addition = self._in_stream(additions[:, self.arm.layers.index(layer)], batch)
                hidden = kernels.inject(hidden, addition)
            cached = None if self.live_prompt else take(cache.memory[layer], batch.places.prefix.flatten(0, 1))
            attending = Attending(bias, batch.layout, cached)
            if layer in self.arm.unfreeze:
                hidden = self._unfrozen(weights, layer, hidden, arguments[layer], attending)
            else:
                hidden = kernels.layer(backbone.layers[layer], hidden, arguments[layer], attending)
        return hidden[:, : batch.slot_layout.to_stream.shape[1]]

    def _in_stream(self, addition: Tensor, batch: Batch) -> Tensor:
        """[runs, B, A, D] to [runs, T, D]."""
        if self.live_prompt:
            first = addition[:, :, :1].expand(-1, -1, batch.places.prefix.shape[-1], -1)
            addition = torch.cat([first if self.arm.positions == "all" else torch.zeros_like(first), addition], 2)
        return batch.layout.collect(addition.flatten(0, 2))

    def _unfrozen(
        self, weights: Weights, layer: int, hidden: Tensor, arguments: Arguments, attending: Attending
    ) -> Tensor:
        start, runs, module = f"layer{layer}.", len(hidden), self.backbone.layers[layer]
        own = {n.removeprefix(start): w.to(hidden.dtype).unbind() for n, w in weights.items() if n.startswith(start)}
        outputs = []
        for run, stream in enumerate(hidden.split(1)):
            given = arguments.run(run, runs)
            named = given.named | {"attending": attending.run(run, runs)}
            mine = {name: each[run] for name, each in own.items()}
            outputs.append(functional_call(module, mine, (stream, *given.positional), named))
        return torch.cat(outputs)

    def losses(
        self, rows: Tensor, runs: slice, material: Material, items: Tensor, budget: Budget | None, kernels: Kernels
    ) -> dict[str, Tensor]:
        """Each run's losses, summed over `items` [runs, B]. With no budget, the model is left out."""
        weights, cache, findings, losses = self.named(rows), material.cache, {}, {}
        batch = Batch.of(cache, items, budget) if budget else None
        if self.channel:
            subgraphs = material.exhibits.take(runs, items)
            places = batch.places if batch else Places(*(part[items] for part in cache.places))
            findings = self.consult(weights, cache, places, subgraphs, voiced=batch is not None)
        if batch:
            hidden = self.slots(weights, cache, batch, findings.get("additions"), kernels)
            layout = batch.slot_layout
            # A training item has one option, so its slots and its answer's tokens line up.
            labels = batch.places.option_tokens.flatten()[layout.to_stream].masked_fill(~layout.in_stream, -1)
            each = kernels.token_losses(self.backbone, hidden.flatten(0, 1), labels.flatten())
            losses["loss"] = each.view_as(labels).sum(1)
        if "node_scores" in findings:
            each = F.binary_cross_entropy_with_logits(findings["node_scores"], subgraphs.true.float(), reduction="none")
            losses["node_loss"] = (each * (subgraphs.nodes >= 0)).sum((1, 2))
        return losses

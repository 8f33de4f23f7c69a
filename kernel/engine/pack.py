"""Runs that go through the model together. Their weights are the rows of one fp32 matrix."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn import functional as F

from kernel.engine import lora, unfrozen
from kernel.engine.channel import Channel, inject
from kernel.engine.frozen import plain
from kernel.engine.frozen.attention import AttentionInputs
from kernel.engine.frozen.backbone import Arguments, Backbone, call_layer
from kernel.engine.frozen.batches import Batch, Budget
from kernel.engine.frozen.cache import Cache, Live, Needs, take
from kernel.engine.frozen.losses import cross_entropy, token_losses
from kernel.engine.frozen.rows import Rows
from kernel.engine.frozen.trees import Places
from kernel.engine.subgraphs import NodeTable, SubgraphBatch, SubgraphTable
from kernel.engine.unfrozen import Weights
from kernel.mechanisms.mechanism import AnswerPrefix, Context, MechanismOutput, Setting
from kernel.specs.spec import Arm


class Inputs(NamedTuple):
    """A split as one pack sees it."""

    cache: Cache
    evidence: SubgraphTable | None = None  # without them, the graph path is closed


def first_layer(arm: Arm, depth: int) -> int:
    return min([*arm.layers, *arm.tuned_layers], default=depth)


def live_part(arm: Arm) -> Live:
    """Say which of the prompt's tokens anything trainable affects."""
    if arm.tuned_layers:
        return "all"
    return arm.positions if arm.layers and arm.positions != "answer" else ""


def trains_in_model(arm: Arm) -> bool:
    """Say whether the arm takes steps through the model. One that does not may still train its retriever."""
    return bool(arm.layers or arm.tuned_layers)


def needs_of(arms: Sequence[Arm], depth: int, *, generates: bool = False) -> Needs:
    """A generated token starts from the first layer, so it needs the prompt's keys and values in all of them."""
    cached = [first_layer(arm, depth) for arm in arms if live_part(arm) != "all"]
    return Needs(
        {first_layer(arm, depth) for arm in arms}, set(range(0 if generates else min(cached, default=depth), depth))
    )


class Kernels(NamedTuple):
    """The parts of a step that are worth compiling. One compiled layer serves the whole stack."""

    layer: Callable[..., Tensor] = call_layer
    unfrozen_layer: Callable[..., Tensor] = unfrozen.call_with
    token_losses: Callable[..., Tensor] = token_losses
    inject: Callable[..., Tensor] = inject

    def compiled(self) -> Kernels:
        torch.compiler.reset()  # other packs' shapes would count towards the limit on recompiling
        return Kernels(*(torch.compile(kernel, dynamic=False) for kernel in self))


EAGER = Kernels()


class PackedRuns:
    def __init__(
        self, backbone: Backbone, arm: Arm, seeds: Sequence[int], graph: tuple[Setting, NodeTable] | None = None
    ) -> None:
        """An arm that injects needs `graph`. One that trains nothing is the untouched model."""
        self.backbone, self.arm, self.table = backbone, arm, graph[1] if graph else None
        self.first, self.live_prompt = first_layer(arm, backbone.depth), live_part(arm)
        channels = [Channel(arm, graph[0], seed) for seed in seeds] if graph else []
        self.channel = channels[0].to(backbone.device) if channels else None
        # The mechanism's weights come first, so that a warm-up trains a slice of each row.
        own = sorted(dict(channels[0].named_parameters()), key=lambda name: "." not in name) if channels else []
        self.tuned = lora.adapted(backbone, arm.lora) if arm.lora else {at: backbone.layers[at] for at in arm.unfreeze}
        copies = unfrozen.first_weights(backbone, arm)
        rows = [
            {name: channels[run].get_parameter(name) for name in own}
            | copies
            | {unfrozen.PREFIX + name: weight for name, weight in lora.first_weights(self.tuned, seed).items()}
            for run, seed in enumerate(seeds)
        ]
        self.shapes = {name: weight.shape for name, weight in rows[0].items()}
        self.mechanism_size = sum(s.numel() for name, s in self.shapes.items() if name.startswith("mechanism."))
        self.weights = torch.empty(len(seeds), sum(s.numel() for s in self.shapes.values()), device=backbone.device)
        self.rates = torch.empty_like(self.weights[0])
        for name, stacked in self.named(self.weights).items():
            stacked.copy_(torch.stack([row[name].detach().to(backbone.device) for row in rows]))
        for name, rate in self.named(self.rates[None]).items():
            rate.fill_(channels[0].rate(name) if name in own else 1 if arm.lora else arm.train.unfrozen_rate)

    def named(self, rows: Tensor) -> Weights:
        """Return views of the parameters in `rows`, which may stop after the mechanism's."""
        whole = rows.shape[1] == self.weights.shape[1]
        shapes = {name: shape for name, shape in self.shapes.items() if whole or name.startswith("mechanism.")}
        parts = rows.split([shape.numel() for shape in shapes.values()], 1) if shapes else ()
        return {name: part.view(len(rows), *shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}

    def run_mechanism(
        self, weights: Weights, cache: Cache, places: Places, subgraphs: SubgraphBatch, read: Tensor | None
    ) -> MechanismOutput:
        """Run each run's mechanism on its own questions. Everything returned has the runs first.

        With the answer tokens that have been `read` at each slot, the output has the signal too.
        """
        assert self.channel is not None
        assert self.table is not None
        prompt = torch.cat([places.prefix, places.slots[..., :1]], -1)
        inputs: tuple[Any, ...] = (
            Context(
                take(cache.hidden[self.first], prompt).float(),
                prompt >= 0,
                subgraphs.nodes,
                subgraphs.linked,
                subgraphs.activation,
                self.table.features[self.table.row[subgraphs.nodes]],
                subgraphs.edges.long(),
                places.topic,
                subgraphs.states.float(),
            ),
        )
        if read is not None:
            inputs += (AnswerPrefix(read, self.table.names_of(subgraphs.nodes, read.shape[-1])),)
        own = {name: weight for name, weight in weights.items() if not name.startswith(unfrozen.PREFIX)}
        call = partial(functional_call, self.channel)
        if self.arm.packs:
            output: MechanismOutput = torch.vmap(call)(own, inputs)
            return output
        alone = tuple(type(each)(*(part[0] for part in each)) for each in inputs)
        return {name: found[None] for name, found in call({k: w[0] for k, w in own.items()}, alone).items()}

    def slots(
        self,
        weights: Weights,
        cache: Cache,
        batch: Batch,
        output: MechanismOutput,
        kernels: Kernels = EAGER,
        record: list[Tensor] | None = None,
    ) -> Tensor:
        """Return the last layer's output where an answer token is predicted, [runs, budget.slots, D].

        `record` receives each layer's keys and values for the tokens that were not cached.
        """
        has_prefix = batch.live.shape[-1] > batch.places.slots.shape[-1]
        signal = self.whole_signal(output) if has_prefix or self.backbone.is_plain else output.get("signal")
        if self.backbone.is_plain:
            each = [self._plain_slots(weights, run, cache, batch, signal) for run in range(len(batch.stream))]
            return batch.slot_layout.collect(torch.stack(each).flatten(0, 2))
        tokens, positions = cache.tokens[batch.stream], cache.positions[batch.stream]
        bias, arguments = self.backbone.bias(batch.visible), self.backbone.enter(tokens, positions)[1]
        if signal is not None and batch.columns is not None:
            signal = signal.take_along_dim(batch.columns[..., None], 2)
        signal = None if signal is None else batch.layout.collect(signal.flatten(0, 2))

        def attending(layer: int) -> AttentionInputs:
            cached = take(cache.kv_cache[layer], batch.cached.flatten(0, 1)) if batch.cached.shape[-1] else None
            return AttentionInputs(bias, batch.layout, cached, record)

        hidden = self.embedded(weights, tokens, positions, take(cache.hidden[self.first], batch.stream))
        hidden = self.through_layers(weights, hidden, arguments, signal, attending, self.first, kernels)
        return hidden[:, : batch.slot_layout.to_stream.shape[1]]

    def whole_signal(self, output: MechanismOutput) -> Tensor | None:
        """Return the signal at each place of the prompt's prefix, and then at each slot."""
        if "signal" not in output:
            return None
        before = output["prompt_signal"]
        return torch.cat([torch.zeros_like(before) if self.arm.positions == "answer" else before, output["signal"]], 2)

    def embedded(self, weights: Weights, tokens: Tensor, positions: Tensor, frozen: Tensor) -> Tensor:
        return unfrozen.embed(self.backbone, weights, tokens, positions) if self.arm.whole_model else frozen

    def _plain_slots(self, weights: Weights, run: int, cache: Cache, batch: Batch, signal: Tensor | None) -> Tensor:
        places, backbone = Places(*(part[run] for part in batch.places)), self.backbone
        rows = Rows.of(places)
        tokens = cache.tokens[rows.places].masked_fill(rows.places < 0, -1)
        read = partial(plain.entering, backbone.model, [backbone.head], tokens)
        own = None if signal is None else rows.spread(signal[run])
        return rows.at_slots(self.plainly(weights, run, lambda: own, read)[0], places)

    def plainly[T](self, weights: Weights, run: int, signal: Callable[[], Tensor | None], work: Callable[[], T]) -> T:
        """Do some work with the whole model as one run has changed it. `signal` gives [rows, tokens so far, width]."""
        backbone = self.backbone

        def injected(layer: int, hidden: Tensor) -> Tensor:
            if (found := signal()) is None:
                return hidden
            own: Any = (None if each is None else each[run] for each in self._injections(weights)[layer])
            return inject(hidden, found[:, -hidden.shape[1] :], *own)

        try:
            for layer, module in self.tuned.items():
                backbone.stack[layer] = module
            with plain.editing({backbone.stack[layer]: partial(injected, layer) for layer in self.arm.layers}):
                return plain.with_weights(backbone.model, unfrozen.in_model(backbone, weights, run), work)
        finally:
            for layer in self.tuned:
                backbone.stack[layer] = backbone.layers[layer]

    def through_layers(
        self,
        weights: Weights,
        hidden: Tensor,
        arguments: list[Arguments],
        signal: Tensor | None,
        attending: Callable[[int], AttentionInputs],
        first: int,
        kernels: Kernels = EAGER,
    ) -> Tensor:
        """Take a stream [runs, T, D] from the layer `first` to the last, injecting `signal` [runs, T, width]."""
        backbone, injections = self.backbone, {} if signal is None else self._injections(weights)
        for layer in range(first, backbone.depth):
            if layer in injections:
                hidden = kernels.inject(hidden, signal, *injections[layer])
            module, given = self.tuned.get(layer, backbone.layers[layer]), (arguments[layer], attending(layer))
            if layer in self.tuned:
                hidden = unfrozen.run_layer(kernels.unfrozen_layer, module, weights, layer, hidden, *given)
            else:
                hidden = kernels.layer(module, hidden, *given)
        return hidden

    def _injections(self, weights: Weights) -> dict[int, list[Tensor | None]]:
        """Return the gate, projection and adapter of each injected layer."""
        gates = weights["gates"] if self.arm.gate == "learned" else weights["gates"].detach()
        absent = [None] * len(self.arm.layers)
        parts = [weights[name].unbind(1) if name in weights else absent for name in ("projections", "downs")]
        return {layer: own for layer, *own in zip(self.arm.layers, gates.unbind(1), *parts, strict=True)}

    def logits(self, weights: Weights, hidden: Tensor) -> Tensor:
        backbone = self.backbone
        if not backbone.is_plain:
            return unfrozen.logits(backbone, weights, hidden) if self.arm.whole_model else backbone.logits(hidden)
        read = partial(plain.logits_of, backbone.model, backbone.head)
        if not self.arm.whole_model:
            return read(hidden)
        return torch.stack([self.plainly(weights, i, lambda: None, partial(read, h)) for i, h in enumerate(hidden)])

    def tokens_a_question(self, cache: Cache) -> float:
        """Return how many tokens a pass takes through the model for an average question."""
        options = (cache.forest.places.option_slots[..., 0] >= 0).sum(1)
        prompts = options * cache.prefix_lengths if self.backbone.is_plain else cache.live_lengths(self.live_prompt)
        return float((cache.slot_counts + prompts).float().mean())

    def losses(
        self, rows: Tensor, runs: slice, inputs: Inputs, items: Tensor, budget: Budget | None, kernels: Kernels
    ) -> dict[str, Tensor]:
        """Sum each run's losses and logged values over `items` [runs, B]. With no budget, the model is left out."""
        weights, cache, output, sums = self.named(rows), inputs.cache, {}, {}
        batch = Batch.of(cache, items, budget) if budget else None
        if inputs.evidence:
            subgraphs = inputs.evidence.take(runs, items)
            places = batch.places if batch else Places(*(part[items] for part in cache.places))
            output = self.run_mechanism(weights, cache, places, subgraphs, places.read() if batch else None)
        if batch:
            hidden, layout = self.slots(weights, cache, batch, output, kernels), batch.slot_layout
            # A training item has one option, so its slots and its answer's tokens line up.
            labels = batch.places.option_tokens.flatten()[layout.to_stream].masked_fill(~layout.in_stream, -1)
            if self.arm.whole_model or self.backbone.is_plain:
                each = cross_entropy(self.logits(weights, hidden).flatten(0, 1), labels.flatten())
            else:
                each = kernels.token_losses(self.backbone, hidden.flatten(0, 1), labels.flatten())
            if self.channel and (power := self.channel.mechanism.forgives):
                each = -torch.expm1(-power * each) / power
            sums["loss"] = each.view_as(labels).sum(1)
        if self.channel and self.channel.mechanism.learns_node_scores():
            each = F.binary_cross_entropy_with_logits(output["node_scores"], subgraphs.true.float(), reduction="none")
            sums["node_loss"] = (each * (subgraphs.nodes >= 0)).sum((1, 2))
        logged = {name: value for name, value in output.items() if name.startswith("log/")}
        return sums | {
            name: v.detach().float().reshape(len(v), -1).mean(1) * items.shape[1] for name, v in logged.items()
        }

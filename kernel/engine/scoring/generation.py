"""Taking free answers through the model a token at a time, against the keys and values of all that came before."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from kernel.engine.frozen import plain
from kernel.engine.frozen.attention import AttentionInputs, Layout
from kernel.engine.frozen.batches import Batch, Budget
from kernel.engine.frozen.cache import take
from kernel.engine.frozen.trees import Places
from kernel.engine.pack import Inputs
from kernel.engine.scoring.decoding import Decoder, Generated
from kernel.engine.scoring.passes import RunModel
from kernel.mechanisms.mechanism import MechanismOutput
from kernel.training import hardware

PROMPT_TOKENS_AT_ONCE = {"cpu": 6144, "cuda": 32768}  # whose keys and values are copied at each step
MOST_AT_ONCE = {"cpu": 256, "cuda": 4096}  # questions

Adjust = Callable[[int, list[int], Tensor], Tensor]  # from a question, its tokens so far and the log-probabilities


@torch.no_grad()
def generate(
    run: RunModel, inputs: Inputs, start: Callable[[int], Decoder], adjust: Adjust | None = None
) -> list[Generated]:
    """Answer each of the cache's questions. `start` makes a question's decoder."""
    lengths, shared = inputs.cache.prefix_lengths, _shared(run, inputs)
    if run.pack.channel:
        run.pack.channel.eval()

    def in_batches(at_once: int) -> list[Generated]:
        decoders = list(map(start, range(len(lengths))))
        kind: type[_Answers] = _Generation
        groups = [torch.arange(len(lengths))]
        if run.pack.backbone.is_plain:  # models differ in how they take padding on the left, so there is none
            groups, kind = [(lengths == length).nonzero()[:, 0] for length in lengths.unique()], _PlainGeneration
        for items in (part for group in groups for part in group.split(at_once)):
            kind(run, inputs, items).finish(decoders, adjust)
        return [decoder.result() for decoder in decoders]

    device, longest = run.pack.backbone.device.type, int(lengths.max()) + 1 - shared
    return hardware.fitting(min(PROMPT_TOKENS_AT_ONCE[device] // longest, MOST_AT_ONCE[device]), in_batches)


def _shared(run: RunModel, inputs: Inputs) -> int:
    """Count the tokens that start every prompt, if the run leaves their keys and values as they are."""
    cache = inputs.cache
    untouched = int((cache.prefix_lengths - cache.live_lengths(run.pack.live_prompt)).min())
    return 0 if run.pack.backbone.is_plain else min(untouched, cache.forest.shared)


class _Answers(ABC):
    """Some questions whose answers grow together."""

    def __init__(self, run: RunModel, inputs: Inputs, items: Tensor) -> None:
        self.run, self.inputs, self.items, self.weights = run, inputs, items, run.weights
        budget = Budget.of(inputs.cache, items[None], run.pack.live_prompt)._replace(slots=len(items), row_slots=1)
        self.batch = Batch.of(inputs.cache, items.to(run.pack.backbone.device)[None], budget)
        self.places = self.batch.places

    def _mechanism(self, said: Tensor | None = None) -> MechanismOutput:
        """Run the mechanism at the prompt's end, or after the tokens [B, K] that have been `said`."""
        (cache, evidence), places = self.inputs, self.places
        if evidence is None:
            return {}
        read = places.read() if said is None else F.pad(said, (0, 1), value=-1)[None, :, None]
        subgraphs = evidence.take(self.run.rows, self.items.to(places.prefix.device)[None])
        return self.run.pack.run_mechanism(self.weights, cache, places, subgraphs, read)

    def _choose(self, rows: Tensor, decoders: Sequence[Decoder], adjust: Adjust | None) -> None:
        for item, row in zip(self.items.tolist(), rows.cpu(), strict=True):
            if not decoders[item].done:
                decoders[item].choose((adjust(item, decoders[item].said, row) if adjust else row).numpy())

    @abstractmethod
    def finish(self, decoders: Sequence[Decoder], adjust: Adjust | None) -> None: ...


class _PlainGeneration(_Answers):
    """transformers' own `generate`, which knows each architecture's cache, is made to take the decoders' tokens."""

    def finish(self, decoders: Sequence[Decoder], adjust: Adjust | None) -> None:
        pack, own = self.run.pack, [decoders[item] for item in self.items.tolist()]
        prompts = self.inputs.cache.tokens[torch.cat([self.places.prefix[0], self.places.slots[0]], 1)]
        signals = [signal[0]] if (signal := pack.whole_signal(self._mechanism())) is not None else []

        def take_choices(tokens: Tensor, logits: Tensor) -> Tensor:
            self._choose(logits.log_softmax(-1, dtype=torch.float32), decoders, adjust)
            chosen = torch.tensor([decoder.said[-1:] for decoder in own], device=tokens.device)
            if signals:
                signals.append(self._mechanism(torch.cat([tokens[:, prompts.shape[1] :], chosen], 1))["signal"][0])
            return torch.full_like(logits, -torch.inf).scatter(1, chosen, 0)

        def all_done(tokens: Tensor, logits: Tensor) -> Tensor:
            return torch.full([len(own)], all(decoder.done for decoder in own), device=tokens.device)

        work = partial(plain.generate, pack.backbone.model, prompts, take_choices, all_done)
        pack.plainly(self.weights, 0, lambda: torch.cat(signals, 1) if signals else None, work)


class _Generation(_Answers):
    def __init__(self, run: RunModel, inputs: Inputs, items: Tensor) -> None:
        """Read the prompts. The layers that the run leaves as they are come from the cache."""
        super().__init__(run, inputs, items)
        pack, cache, batch, live = run.pack, inputs.cache, self.batch, list[Tensor]()
        self.hidden = pack.slots(self.weights, cache, batch, self._mechanism(), record=live)[0]
        prompt = torch.cat([batch.cached[0], batch.live[0]], 1)
        start = _shared(run, inputs)
        self.shared = {layer: take(each, prompt[0, :start]) for layer, each in cache.kv_cache.items() if start}
        self.kv_cache = [take(cache.kv_cache[layer], prompt[:, start:]) for layer in range(pack.first)]
        for layer, own in enumerate(live, pack.first):
            before = [take(cache.kv_cache[layer], batch.cached[0, :, start:])] if batch.cached.shape[-1] else []
            self.kv_cache.append(torch.cat([*before, own], 1))
        self.visible, self.positions = prompt >= 0, cache.positions[prompt[:, -1]]

    def finish(self, decoders: Sequence[Decoder], adjust: Adjust | None) -> None:
        while True:
            self._choose(self.run.log_probabilities(self.hidden), decoders, adjust)
            items = self.items.tolist()
            if not (going := [index for index, item in enumerate(items) if not decoders[item].done]):
                return
            if len(going) < len(items):
                self._keep(torch.tensor(going))
            self._step(torch.tensor([decoders[items[index]].said for index in going], device=self.hidden.device))

    def _keep(self, rows: Tensor) -> None:
        self.items, rows = self.items[rows], rows.to(self.hidden.device)
        self.places, self.kv_cache = (
            Places(*(part[:, rows] for part in self.places)),
            [each[rows] for each in self.kv_cache],
        )
        self.visible, self.positions = self.visible[rows], self.positions[rows]

    def _step(self, said: Tensor) -> None:
        """Take each answer's newest token through every layer."""
        pack, tokens = self.run.pack, said[None, :, -1]
        self.visible, self.positions = F.pad(self.visible, (0, 1), value=True), self.positions + 1
        output = self._mechanism(said)
        layout, bias = Layout.of(tokens >= 0, len(said)), pack.backbone.bias(self.visible[:, None])
        hidden, arguments = pack.backbone.enter(tokens, self.positions[None])
        new: list[Tensor] = []
        self.hidden = pack.through_layers(
            self.weights,
            pack.embedded(self.weights, tokens, self.positions[None], hidden),
            arguments,
            output["signal"][:, :, 0] if output else None,
            lambda layer: AttentionInputs(bias, layout, self.kv_cache[layer], new, self.shared.get(layer)),
            first=0,
        )[0]
        self.kv_cache = [torch.cat(both, 1) for both in zip(self.kv_cache, new, strict=True)]

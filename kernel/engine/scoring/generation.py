"""Taking free answers through the model a token at a time, against the keys and values of all that came before."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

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

Adjust = Callable[[int, list[int], Tensor], Tensor]  # from a question, its tokens so far and the log-probabilities


@torch.no_grad()
def generate(
    run: RunModel, inputs: Inputs, start: Callable[[int], Decoder], adjust: Adjust | None = None
) -> list[Generated]:
    """Answer each of the cache's questions. `start` makes a question's decoder."""
    lengths = inputs.cache.prefix_lengths
    if run.pack.channel:
        run.pack.channel.eval()

    def in_batches(at_once: int) -> list[Generated]:
        decoders = list(map(start, range(len(lengths))))
        for items in torch.arange(len(lengths)).split(at_once):
            _Generation(run, inputs, items).finish(decoders, adjust)
        return [decoder.result() for decoder in decoders]

    return hardware.fitting(PROMPT_TOKENS_AT_ONCE[run.pack.backbone.device.type] // int(lengths.max() + 1), in_batches)


class _Generation:
    def __init__(self, run: RunModel, inputs: Inputs, items: Tensor) -> None:
        """Read the prompts. The layers that the run leaves as they are come from the cache."""
        pack, cache = run.pack, inputs.cache
        self.run, self.inputs, self.items, self.weights = run, inputs, items, run.weights
        lengths, chosen = cache.prefix_lengths[items], items.to(pack.backbone.device)
        budget = Budget(int(lengths.sum()) * pack.live_prompt, len(items), int(lengths.max()), 1)
        batch, live = Batch.of(cache, chosen[None], budget), list[Tensor]()
        self.places = batch.places
        self.hidden = pack.slots(self.weights, cache, batch, self._mechanism(self.places), record=live)[0]
        prompt = torch.cat([self.places.prefix[0], self.places.slots[0]], 1)
        self.kv_cache = [take(cache.kv_cache[layer], prompt) for layer in range(pack.first)]
        for layer, own in enumerate(live, pack.first):
            before = [] if pack.live_prompt else [take(cache.kv_cache[layer], prompt[:, :-1])]
            self.kv_cache.append(torch.cat([*before, own], 1))
        self.visible, self.positions = prompt >= 0, cache.positions[prompt[:, -1]]

    def _mechanism(self, places: Places) -> MechanismOutput:
        cache, evidence = self.inputs
        if evidence is None:
            return {}
        subgraphs = evidence.take(self.run.rows, self.items.to(places.prefix.device)[None])
        return self.run.pack.run_mechanism(self.weights, cache, places, subgraphs, with_readout=True)

    def finish(self, decoders: Sequence[Decoder], adjust: Adjust | None) -> None:
        while True:
            items, rows = self.items.tolist(), self.run.log_probabilities(self.hidden).cpu()
            for item, row in zip(items, rows, strict=True):
                decoders[item].choose((adjust(item, decoders[item].said, row) if adjust else row).numpy())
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
        output = self._mechanism(self.places._replace(read=F.pad(said, (0, 1), value=-1)[None, :, None]))
        layout, bias = Layout.of(tokens >= 0, len(said)), pack.backbone.bias(self.visible[:, None])
        hidden, arguments = pack.backbone.enter(tokens, self.positions[None])
        new: list[Tensor] = []
        self.hidden = pack.through_layers(
            self.weights,
            tokens,
            hidden,
            arguments,
            output["signal"][:, :, 0] if output else None,
            lambda layer: AttentionInputs(bias, layout, self.kv_cache[layer], new),
            first=0,
        )[0]
        self.kv_cache = [torch.cat(both, 1) for both in zip(self.kv_cache, new, strict=True)]

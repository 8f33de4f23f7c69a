"""One run's pass over a set of questions. All of a question's options go through at once, as a tree."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from kernel.engine.frozen.batches import Batch, Budget
from kernel.engine.pack import Inputs, PackedRuns
from kernel.engine.unfrozen import Weights
from kernel.mechanisms.mechanism import MechanismOutput
from kernel.training import hardware

TOKENS_AT_ONCE = {"cpu": 768, "cuda": 6144}
LOGITS_AT_ONCE = {"cpu": 2**23, "cuda": 2**27}
KEPT_OUTPUTS = ("node_scores", "vector", "hops")


class Piece(NamedTuple):
    batch: Batch
    hidden: Tensor  # [T, D] at the slots
    places: Tensor  # [B, A] each question's slots among those
    output: MechanismOutput


class RunModel(NamedTuple):
    """One run of a pack. They are scored one at a time, since a batch of trees already fills the device."""

    pack: PackedRuns
    run: int = 0
    advance: Callable[[int], None] = lambda questions: None

    @property
    def rows(self) -> slice:
        return slice(self.run, self.run + 1)

    @property
    def weights(self) -> Weights:
        return self.pack.named(self.pack.weights[self.rows])

    def _pieces(self, inputs: Inputs, at_once: int) -> Iterator[Piece]:
        (cache, evidence), pack, one = inputs, self.pack, self.rows
        weights, device = self.weights, pack.backbone.device
        if pack.channel:
            pack.channel.eval()
        for items in torch.arange(len(cache.slot_counts))[None].split(at_once, 1):
            batch, output = Batch.of(cache, items.to(device), Budget.of(cache, items, pack.live_prompt)), {}
            if evidence:
                output = pack.run_mechanism(
                    weights, cache, batch.places, evidence.take(one, items.to(device)), batch.places.read()
                )
            hidden = pack.slots(weights, cache, batch, output)[0]
            kept = {name: output[name][0] for name in KEPT_OUTPUTS if name in output}
            yield Piece(batch, hidden, batch.slot_layout.to_grid.view(items.numel(), -1), kept)
            self.advance(items.numel())

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        return self.pack.logits(self.weights, hidden[None])[0].log_softmax(-1, dtype=torch.float32)

    @torch.no_grad()
    def each[T](self, inputs: Inputs, read: Callable[[Piece], T]) -> list[T]:
        """What `read` makes of each piece, with as many questions in one as fit."""
        at_once = int(TOKENS_AT_ONCE[self.pack.backbone.device.type] // self.pack.tokens_a_question(inputs.cache))
        return hardware.fitting(at_once, lambda count: list(map(read, self._pieces(inputs, count))))

    def likelihoods(self, inputs: Inputs) -> tuple[Tensor, MechanismOutput]:
        """Of each token of each option, [questions, O, K], with 0 as padding; and what the mechanism found."""
        longest = inputs.cache.places.option_tokens.shape[-1]
        cut, found = zip(*self.each(inputs, lambda piece: (self._of_options(piece), piece.output)), strict=True)
        parts = [F.pad(part, (0, longest - part.shape[-1])) for part in cut]
        return torch.cat(parts).cpu(), {name: torch.cat([each[name] for each in found]).cpu() for name in found[0]}

    def _of_options(self, piece: Piece) -> Tensor:
        tokens, slots = piece.batch.places.option_tokens[0], piece.batch.places.option_slots[0]
        places = piece.places.gather(1, slots.clamp(min=0).flatten(1)).view_as(slots)
        likelihoods = torch.zeros(tokens.shape, device=tokens.device)
        at_once = max(1, LOGITS_AT_ONCE[tokens.device.type] // len(self.pack.backbone.head.weight))
        for start in range(0, len(piece.hidden), at_once):
            chunk = self.log_probabilities(piece.hidden[start : start + at_once])
            picked = chunk[(places - start).clamp(0, len(chunk) - 1), tokens.clamp(min=0)]
            likelihoods = torch.where((places >= start) & (tokens >= 0), picked, likelihoods)
        return likelihoods

    def states(self, inputs: Inputs) -> Tensor:
        """The last layer's output at each prompt's last token, which has seen nothing of any answer."""
        return torch.cat(self.each(inputs, lambda piece: piece.hidden[piece.places[:, 0]])).float()

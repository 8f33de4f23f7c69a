"""One run's pass over a set of questions. All of a question's options go through at once, as a tree."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F

from kernel.engine import hardware
from kernel.engine.frozen.batches import Batch, Budget
from kernel.engine.pack import Material, PackedRuns
from kernel.mechanisms.mechanism import Findings

T = TypeVar("T")
ITEMS_AT_ONCE = {"cpu": 16, "cuda": 128}
LOGITS_AT_ONCE = {"cpu": 2**23, "cuda": 2**27}
KEPT_FINDINGS = ("node_scores", "vector", "hops")


class Piece(NamedTuple):
    batch: Batch
    hidden: Tensor  # [T, D] at the slots
    places: Tensor  # [B, A] each question's slots among those
    findings: Findings


class Candidate(NamedTuple):
    """One run of a pack. They are scored one at a time, since a batch of trees already fills the device."""

    pack: PackedRuns
    run: int = 0
    advance: Callable[[int], None] = lambda questions: None

    def _pieces(self, material: Material, at_once: int) -> Iterator[Piece]:
        (cache, exhibits), pack, one = material, self.pack, slice(self.run, self.run + 1)
        weights, device = pack.named(pack.weights[one]), pack.backbone.device
        if pack.channel:
            pack.channel.eval()
        for items in torch.arange(len(cache.slot_counts))[None].split(at_once, 1):
            batch, findings = Batch.of(cache, items.to(device), Budget.of(cache, items, pack.live_prompt)), {}
            if exhibits:
                findings = pack.consult(weights, cache, batch.places, exhibits.take(one, items.to(device)), voiced=True)
            hidden = pack.slots(weights, cache, batch, findings)[0]
            kept = {name: findings[name][0] for name in KEPT_FINDINGS if name in findings}
            yield Piece(batch, hidden, batch.slot_layout.to_grid.view(items.numel(), -1), kept)
            self.advance(items.numel())

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        weights = self.pack.named(self.pack.weights[self.run : self.run + 1])
        return self.pack.logits(weights, hidden[None])[0].log_softmax(-1, dtype=torch.float32)

    @torch.no_grad()
    def each(self, material: Material, read: Callable[[Piece], T], at_once: int | None = None) -> list[T]:
        """What `read` makes of each piece, with as many questions in one as fit."""
        at_once = at_once or ITEMS_AT_ONCE[self.pack.backbone.device.type]
        return hardware.fitting(at_once, lambda count: list(map(read, self._pieces(material, count))))

    def likelihoods(self, material: Material) -> tuple[Tensor, Findings]:
        """Of each token of each option, [questions, O, K], with 0 as padding; and what the mechanism found."""
        longest = material.cache.places.option_tokens.shape[-1]
        cut, found = zip(*self.each(material, lambda piece: (self._of_options(piece), piece.findings)), strict=True)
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

    def states(self, material: Material) -> Tensor:
        """The last layer's output at each prompt's last token, which has seen nothing of any answer."""
        return torch.cat(self.each(material, lambda piece: piece.hidden[piece.places[:, 0]])).float()

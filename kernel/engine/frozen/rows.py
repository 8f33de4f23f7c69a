"""For the plain path: from a batch's trees of tokens to one row for each option, and back."""

from typing import NamedTuple

import torch
from torch import Tensor

from kernel.engine.frozen.trees import Places, compacted


class Rows(NamedTuple):
    """R rows of up to L tokens, for one run's B questions. Each question has P prefix places and A slots."""

    question: Tensor  # [R]
    columns: Tensor  # [R, L] each token's column among its question's P + A
    places: Tensor  # [R, L] in the cache; -1 is padding

    @classmethod
    def of(cls, places: Places) -> Rows:
        question, option = (places.option_slots[..., 0] >= 0).nonzero().T
        slots, length = places.option_slots[question, option], places.prefix.shape[1]
        prefix = torch.where(places.prefix[question] >= 0, torch.arange(length, device=slots.device), -1)
        columns = torch.cat([prefix, torch.where(slots >= 0, length + slots, -1)], 1)
        columns = columns.gather(1, compacted(columns))
        both = torch.cat([places.prefix, places.slots], 1)
        return cls(question, columns, both[question[:, None], columns].masked_fill(columns < 0, -1))

    def spread(self, by_column: Tensor) -> Tensor:
        """Turn [B, P + A, W] into [R, L, W]."""
        return by_column[self.question[:, None], self.columns]

    def at_slots(self, hidden: Tensor, places: Places) -> Tensor:
        """Turn [R, L, D] into [B, A, D]. A slot that several options share is the same in all their rows."""
        (questions, length), slots = places.prefix.shape, places.slots.shape[1]
        where = torch.zeros(questions, length + slots + 1, dtype=torch.long, device=hidden.device)
        numbers = torch.arange(self.columns.numel(), device=hidden.device).view_as(self.columns)
        where[self.question[:, None], self.columns] = numbers  # padding goes to the spare last column
        return hidden.flatten(0, 1)[where[:, length:-1]]

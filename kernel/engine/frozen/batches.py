"""Where the tokens of a batch of questions go."""

from typing import NamedTuple

import torch
from torch import Tensor

from kernel.engine.frozen.attention import Layout, tree_mask
from kernel.engine.frozen.cache import Cache
from kernel.engine.frozen.trees import Places


class Budget(NamedTuple):
    """The sizes of a batch's tensors."""

    prefix: int  # prompt tokens in a run's stream; 0 when they are cached
    slots: int  # answer slots in a run's stream
    row_prefix: int  # the most of each in one question's row
    row_slots: int

    @classmethod
    def of(cls, cache: Cache, items: Tensor, live_prompt: bool) -> "Budget":
        """Enough for any row of `items` [..., B], which is on the CPU."""
        prefix, slots = cache.prefix_lengths[items], cache.slot_counts[items]
        sizes = prefix.sum(-1) * live_prompt, slots.sum(-1), prefix, slots
        return cls(*(int(size.max()) for size in sizes))

    def cut(self, places: Places) -> Places:
        slots = slice(self.row_slots)  # no option has more tokens than its question has slots
        return Places(
            places.prefix[:, : self.row_prefix],
            places.slots[:, slots],
            places.ends[:, slots],
            places.read[:, slots, slots],
            places.option_slots[..., slots],
            places.option_tokens[..., slots],
        )


class Batch(NamedTuple):
    """A question's row is its prompt's prefix, then the tree of its options.

    In the stream all of a run's answer slots come first, so the labelled positions are a slice of it.
    """

    places: Places  # [runs, B, ...]
    layout: Layout  # between the stream and the live part of the rows
    slot_layout: Layout  # between the stream's first part and the slots
    stream: Tensor  # [runs, T] places in the cache
    visible: Tensor  # [runs × B, live, P + A]

    @classmethod
    def of(cls, cache: Cache, items: Tensor, budget: Budget) -> "Batch":
        places = Places(*(part[items] for part in budget.cut(cache.places)))
        prefix, slots = places.prefix >= 0, places.slots >= 0
        length, width = prefix.shape[-1], slots.shape[-1]
        slot_layout = Layout.of(slots.flatten(1), budget.slots)
        visible = torch.cat(
            [prefix.flatten(0, 1)[:, None].expand(-1, width, -1), tree_mask(places.ends.flatten(0, 1))], -1
        )
        layout, live = slot_layout, places.slots
        if budget.prefix:
            live = torch.cat([places.prefix, places.slots], -1)
            layout = _joined(slot_layout, Layout.of(prefix.flatten(1), budget.prefix), length, width)
            causal = torch.ones(length, length + width, dtype=torch.bool, device=items.device).tril()
            visible = torch.cat([causal.expand(len(visible), -1, -1), visible], 1)
        return cls(places, layout, slot_layout, live.flatten()[layout.to_stream].clamp(min=0), visible)


def _joined(slots: Layout, prefix: Layout, length: int, width: int) -> Layout:
    """Rows of `length` prefix places then `width` slots, over a stream of slots then prefixes."""
    runs, first = slots.to_stream.shape
    second = prefix.to_stream.shape[1]

    def rows(before: Tensor, after: Tensor) -> Tensor:
        return torch.cat([before.view(runs, -1, length), after.view(runs, -1, width)], -1).flatten(1)

    def moved(places: Tensor, size: int, stride: int, offset: int) -> Tensor:
        return places // size * stride + places % size + offset

    row, stream = length + width, first + second
    return Layout(
        torch.cat([moved(slots.to_stream, width, row, length), moved(prefix.to_stream, length, row, 0)], 1),
        rows(moved(prefix.to_grid, second, stream, first), moved(slots.to_grid, first, stream, 0)),
        torch.cat([slots.in_stream, prefix.in_stream], 1),
        rows(prefix.in_grid, slots.in_grid),
    )

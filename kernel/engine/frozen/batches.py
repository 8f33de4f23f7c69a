"""Where the tokens of a batch of questions go."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from kernel.engine.frozen.attention import Layout, tree_mask
from kernel.engine.frozen.cache import Cache, Live
from kernel.engine.frozen.trees import Places


class Budget(NamedTuple):
    """The sizes of a batch's tensors."""

    prefix: int  # prompt tokens in a run's stream; 0 when they are cached
    slots: int  # answer slots in a run's stream
    row_prefix: int  # the most of each in one question's row
    row_slots: int
    row_tail: int  # the most live prompt tokens in a row, where only those from the topic on are; else 0

    @classmethod
    def of(cls, cache: Cache, items: Tensor, live: Live) -> Budget:
        """Enough for any row of `items` [..., B], which is on the CPU."""
        own, slots = cache.live_lengths(live)[items], cache.slot_counts[items]
        sizes = own.sum(-1), slots.sum(-1), cache.prefix_lengths[items], slots, own * (live == "topic")
        return cls(*(int(size.max()) for size in sizes))

    def cut(self, places: Places) -> Places:
        slots = slice(self.row_slots)  # no option has more tokens than its question has slots
        return Places(
            places.prefix[:, : self.row_prefix],
            places.slots[:, slots],
            places.ends[:, slots],
            places.reading[:, slots],
            places.option_slots[..., slots],
            places.option_tokens[..., slots],
            places.topic,
        )


class Batch(NamedTuple):
    """A question's row is its prompt's prefix, then the tree of its options.

    In the stream all of a run's answer slots come first, so the labelled positions are a slice of it.
    """

    places: Places  # [runs, B, ...]
    layout: Layout  # between the stream and the live part of the rows
    slot_layout: Layout  # between the stream's first part and the slots
    stream: Tensor  # [runs, T] places in the cache
    visible: Tensor  # [runs × B, live, cached + live]
    cached: Tensor  # [runs, B, C] the places of the prefix whose keys and values come from the cache
    live: Tensor  # [runs, B, L] the places of the rest of the prefix, and then the slots
    columns: Tensor | None  # [runs, B, L] where those are among a row's P + A, if the prefix is only partly live

    @classmethod
    def of(cls, cache: Cache, items: Tensor, budget: Budget) -> Batch:
        places = Places(*(part[items] for part in budget.cut(cache.places)))
        whole, width, device = places.prefix.shape[-1], places.slots.shape[-1], items.device
        cached, prefix = places.prefix.tensor_split([0 if budget.prefix else whole], -1)
        columns = None
        if budget.row_tail:
            start, every = places.topic[..., :1], torch.arange(whole + width, device=device).expand(*items.shape, -1)
            tail = (start + every[..., : budget.row_tail]).clamp(max=whole)
            cached = places.prefix.masked_fill(every[..., :whole] >= start, -1)
            prefix = F.pad(places.prefix, (0, 1), value=-1).gather(-1, tail)
            columns = torch.cat([tail, every[..., whole:]], -1)
        length, before = prefix.shape[-1], torch.cat([cached, prefix], -1).flatten(0, 1)[:, None] >= 0
        layout = slot_layout = Layout.of(places.slots.flatten(1) >= 0, budget.slots)
        visible = torch.cat([before.expand(-1, width, -1), tree_mask(places.ends.flatten(0, 1))], -1)
        if budget.prefix:
            layout = _joined(slot_layout, Layout.of(prefix.flatten(1) >= 0, budget.prefix), length, width)
            causal = torch.ones(length, length + width, dtype=torch.bool, device=device).tril()
            rows = [before[..., : cached.shape[-1]].expand(-1, length, -1), causal.expand(len(visible), -1, -1)]
            visible = torch.cat([torch.cat(rows, -1), visible], 1)
        live = torch.cat([prefix, places.slots], -1)
        stream = live.flatten()[layout.to_stream].clamp(min=0)
        return cls(places, layout, slot_layout, stream, visible, cached, live, columns)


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

"""Attention for tokens that are laid out flat.

Nearly all of a layer's work is per token, so the engine hands the model's own layers a stream with no
padding, [runs, T, D]. Only attention needs to know which question a token belongs to. This function is
registered with transformers in its place: it spreads the stream into one padded row per question, attends
over the prompt's cached keys and the row, and collects the stream again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AttentionInterface

NAME = "kg_flat"
SHORTEST_BLOCK, MOST_BLOCKS = 12, 8  # of a row's tokens, on the CPU


class _Move(torch.autograd.Function):
    """Pick rows one to one. The gradient is then a pick too, where autograd would scatter and add."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, picks: Tensor, back: Tensor, used: Tensor) -> Tensor:
        ctx.save_for_backward(back, used)
        return rows.index_select(0, picks)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        back, used = ctx.saved_tensors
        return torch.where(used[:, None], gradient.index_select(0, back), 0), None, None, None


_move: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor] = _Move.apply


class Layout(NamedTuple):
    """The map between a padded grid [runs, S] and the flat stream [runs, T] of its real tokens.

    Spare places in either hold copies from the same run, so they are finite whenever the run is.
    """

    to_stream: Tensor  # [runs, T] places in the grid
    to_grid: Tensor  # [runs, S] places in the stream
    in_stream: Tensor  # [runs, T] true for real tokens
    in_grid: Tensor  # [runs, S]

    @classmethod
    def of(cls, real: Tensor, tokens: int) -> Layout:
        runs, places = real.shape
        order = torch.argsort((~real).to(torch.uint8), dim=1, stable=True)
        rank = (real.cumsum(1) - 1).clamp(min=0)
        run = torch.arange(runs, device=real.device)[:, None]
        return cls(order[:, :tokens] + run * places, rank + run * tokens, real.gather(1, order[:, :tokens]), real)

    def collect(self, grid: Tensor) -> Tensor:
        """[runs × S, width] to [runs, T, width]."""
        stream = _move(grid, self.to_stream.flatten(), self.to_grid.flatten(), self.in_grid.flatten())
        return stream.view(*self.to_stream.shape, -1)

    def spread(self, stream: Tensor) -> Tensor:
        """[runs, T, width] to [runs × S, width]."""
        picks, back = self.to_grid.flatten(), self.to_stream.flatten()
        return _move(stream.flatten(0, 1), picks, back, self.in_stream.flatten())

    def run(self, index: int) -> Layout:
        one = slice(index, index + 1)
        return Layout(
            self.to_stream[one] - index * self.to_grid.shape[1],
            self.to_grid[one] - index * self.to_stream.shape[1],
            self.in_stream[one],
            self.in_grid[one],
        )


class AttentionInputs(NamedTuple):
    """What one layer's attention needs. A row has L live tokens, after P cached ones."""

    bias: Tensor  # [rows, 1, L × query heads per key head, P + L]: 0 where a token may look, else -inf
    layout: Layout | None = None  # without one, the tokens are in rows already
    cached: Tensor | None = None  # [rows, P, 2, key heads, head width]
    record: list[Tensor] | None = None  # receives the live keys and values, shaped like `cached`
    shared: Tensor | None = None  # [S, 2, key heads, head width] before every row's cached ones; `bias` counts them

    def run(self, index: int, runs: int) -> AttentionInputs:
        assert self.layout is not None
        cached = None if self.cached is None else self.cached.chunk(runs)[index]
        return self._replace(bias=self.bias.chunk(runs)[index], layout=self.layout.run(index), cached=cached)


def tree_mask(ends: Tensor) -> Tensor:
    """Who sees whom, [rows, L, L], among tokens in depth-first order whose subtrees stop before `ends`."""
    place = torch.arange(ends.shape[1], device=ends.device)
    return (place <= place[:, None]) & (place[:, None] < ends[:, None]) | (place == place[:, None])


def bias_of(visible: Tensor, groups: int, dtype: torch.dtype) -> Tensor:
    bias = torch.zeros(visible.shape, dtype=dtype, device=visible.device).masked_fill(~visible, -torch.inf)
    return bias[:, :, None].expand(-1, -1, groups, -1).flatten(1, 2)[:, None]


def _windowed(bias: Tensor, window: int) -> Tensor:
    """The keys that a token sees are its predecessors in order, so a window keeps the last of them."""
    visible = bias == 0
    return bias.masked_fill(visible.sum(-1, keepdim=True) - visible.cumsum(-1) >= window, -torch.inf)


def _weights(scores: Tensor, cap: float | None, bias: Tensor) -> Tensor:
    return ((scores / cap).tanh() * cap + bias if cap else scores.add_(bias)).softmax(-1)


def _mix(scale: float, cap: float | None, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    return _weights(queries.float() * scale @ keys.float().mT, cap, bias).to(values.dtype) @ values


def _mix_after(
    shared: Tensor, scale: float, cap: float | None, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor
) -> Tensor:
    """The start that all prompts share, such as worked examples, is held once and met in one matrix product."""
    queries, (first_keys, first_values) = queries.float() * scale, shared.float().unbind(1)
    scores = torch.cat([torch.einsum("rhqd,shd->rhqs", queries, first_keys), queries @ keys.float().mT], -1)
    first, own = _weights(scores, cap, bias).split([len(shared), keys.shape[2]], -1)
    return torch.einsum("rhqs,shd->rhqd", first, first_values).add_(own @ values.float()).to(values.dtype)


def _mix_by_blocks(
    queries: Tensor, keys: Tensor, values: Tensor, attending: AttentionInputs, mix: Callable[..., Tensor], groups: int
) -> Tensor:
    """Several times faster than the CPU's fused kernel, since a block of tokens skips what it has no use for.

    That is the keys after it, and the rows that have ended before it.
    """
    rows, length = len(queries), queries.shape[2] // groups
    real = (
        attending.layout.in_grid.view(rows, length) if attending.layout else torch.ones(rows, length, dtype=torch.bool)
    )
    size, mixed = max(SHORTEST_BLOCK, -(-length // MOST_BLOCKS)), []
    blocks = (each.split(size * groups, 2) for each in (queries, attending.bias))
    for start, block, bias in zip(range(0, length, size), *blocks, strict=True):
        seen, live = keys.shape[2] - length + start + size, real[:, start : start + size].any(1).nonzero()[:, 0]
        parts = [block, keys[:, :, :seen], values[:, :, :seen], bias[..., :seen]]
        if 2 * len(live) > rows:  # picking them out would cost more than it saved
            mixed.append(mix(*parts))
        else:
            few = mix(*(part.index_select(0, live) for part in parts))
            mixed.append(torch.zeros_like(block).index_copy(0, live, few))
    return torch.cat(mixed, 2)


def _attend(
    module: nn.Module,
    query: Tensor,  # [runs, heads, T, head width]
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    attending: AttentionInputs,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **unused: Any,
) -> tuple[Tensor, None]:
    assert s_aux is None, "Attention sinks are left to the plain path."
    if _watching:
        _watching[0].append(sliding_window)
    if sliding_window and attending.bias.shape[-1] > sliding_window:
        attending = attending._replace(bias=_windowed(attending.bias, sliding_window))
    heads, key_heads, width, rows = query.shape[1], key.shape[1], query.shape[3], len(attending.bias)
    layout = attending.layout

    def in_rows(stream: Tensor) -> Tensor:
        stream = stream.transpose(1, 2).flatten(2)
        return (layout.spread(stream) if layout else stream).reshape(rows, -1, stream.shape[-1])

    memory = in_rows(torch.cat([key, value], 1)).unflatten(2, (2, key_heads, width))
    if attending.record is not None:
        attending.record.append(memory)
    if attending.cached is not None:
        memory = torch.cat([attending.cached, memory], 1)
    keys, values = memory.permute(2, 0, 3, 1, 4)
    # Query heads that share a key head go in as extra queries, which saves copying the keys for each.
    queries = in_rows(query).unflatten(2, (key_heads, -1, width)).transpose(1, 2).flatten(2, 3)
    scale = scaling or width**-0.5
    if attending.shared is not None:
        mixed = _mix_after(attending.shared, scale, softcap, queries, keys, values, attending.bias)
    elif not query.is_cuda and not torch.compiler.is_compiling():
        mixed = _mix_by_blocks(queries, keys, values, attending, partial(_mix, scale, softcap), heads // key_heads)
    elif softcap:
        mixed = _mix(scale, softcap, queries, keys, values, attending.bias)
    else:
        mixed = F.scaled_dot_product_attention(queries, keys, values, attending.bias, scale=scale)
    mixed = mixed.unflatten(2, (-1, heads // key_heads)).transpose(1, 2).reshape(-1, heads * width)
    return (layout.collect(mixed) if layout else mixed).view(len(query), -1, heads, width), None


_watching: list[list[int | None]] = []


@contextmanager
def watched() -> Iterator[list[int | None]]:
    """Note each call's sliding window, to see which layers attend through this function."""
    _watching.append([])
    try:
        yield _watching[0]
    finally:
        _watching.clear()


AttentionInterface.register(NAME, _attend)

"""The frozen model's work on a set of questions, done once for every arm, seed and step.

It holds the hidden states entering each layer where some arm starts, and the keys and values of the layers
that an arm with answer positions runs. What does not fit on the device goes to a memory-mapped temporary
file, with the same values.
"""

import errno
import math
import shutil
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphstore.errors import InputError
from kernel import disk_cache
from kernel.engine.frozen import plain, trees
from kernel.engine.frozen.attention import AttentionInputs, Layout, tree_mask
from kernel.engine.frozen.backbone import Backbone, call_layer
from kernel.engine.frozen.trees import compacted
from kernel.training import hardware

MEMORY_SHARE = 0.25  # of the device's free memory
DISK_SHARE = 0.5  # of the free space, for each table, so that the database beside it never runs out
TOKENS_AT_ONCE = {"cpu": 1536, "cuda": 16384}


Live = Literal["", "topic", "all"]  # the part of a prompt that a run changes: none, from its topic on, or all


class Needs(NamedTuple):
    hidden: set[int]  # layers whose input to keep; the model's depth stands for the last one's output
    kv: set[int]  # layers whose keys and values to keep

    @property
    def layers(self) -> int:
        return max([*self.hidden, *(layer + 1 for layer in self.kv)], default=0)


def check_fits(length: int, longest: int) -> None:
    if length > longest:
        raise InputError(
            f"A question and its answer take {length} tokens, and the model attends over {longest}. Shorten the "
            "questions or their evidence, or use another model."
        )


class Cache:
    def __init__(self, backbone: Backbone, items: Sequence[trees.Item], needs: Needs) -> None:
        self.backbone, self.needs = backbone, needs
        self.forest = trees.grow(items)
        check_fits(int(self.forest.positions.max()) + 1, backbone.longest)
        self.places = trees.Places(*(part.to(backbone.device) for part in self.forest.places))
        self.tokens = self.forest.tokens.flatten().to(backbone.device)
        self.positions = self.forest.positions.flatten().to(backbone.device)
        self.prefix_lengths = (self.forest.places.prefix >= 0).sum(1)
        self.topic_starts = self.forest.places.topic[:, 0]
        self.slot_counts = (self.forest.places.slots >= 0).sum(1)
        self.hidden: dict[int, Tensor] = {}
        self.kv_cache: dict[int, Tensor] = {}
        self.size = int(self.forest.ends.count_nonzero())  # tokens to compute
        self.spilled = False

    def live_lengths(self, live: Live) -> Tensor:
        """Count the tokens of each question's prefix that a run computes again."""
        return self.prefix_lengths - self.topic_starts if live == "topic" else self.prefix_lengths * bool(live)

    def fill(self, advance: Callable[[int], None] = lambda tokens: None, most_memory: float = math.inf) -> None:
        device = self.backbone.device
        self._room = min(most_memory, MEMORY_SHARE * hardware.free_memory(device))
        fill, width = self._fill, self.forest.tokens.shape[1]
        if self.backbone.is_plain:
            fill, width = self._fill_plainly, self.places.prefix.shape[1] + 1
        hardware.fitting(TOKENS_AT_ONCE[device.type] // width, partial(fill, advance))

    @torch.no_grad()
    def _fill_plainly(self, advance: Callable[[int], None], at_once: int) -> None:
        """The plain path runs every layer again, so this keeps only what a mechanism or a retriever reads."""
        backbone, layers = self.backbone, sorted(self.needs.hidden - {self.backbone.depth})
        for places in torch.cat([self.places.prefix, self.places.slots[:, :1]], 1).split(at_once) if layers else ():
            places = places.gather(1, compacted(places))
            tokens = self.tokens[places].masked_fill(places < 0, -1)
            found = plain.entering(backbone.model, [backbone.layers[layer] for layer in layers], tokens)
            for layer, hidden in zip(layers, found, strict=True):
                if layer not in self.hidden:
                    self.hidden[layer] = self._allocate((len(self.tokens), backbone.width), hidden.dtype).zero_()
                table = self.hidden[layer]
                table[places[places >= 0].to(table.device)] = hidden[places >= 0].to(table.device)
        advance(self.size)

    @torch.no_grad()
    def _fill(self, advance: Callable[[int], None], at_once: int) -> None:
        backbone, forest = self.backbone, self.forest
        width = forest.tokens.shape[1]
        for start in range(0, len(forest.tokens), at_once):
            count = int(forest.ends[start : start + at_once].count_nonzero())
            # A tree's spare places are at its end, and a lone tree need not attend over them.
            rows = slice(start, start + at_once), slice(count if at_once == 1 else None)
            tokens, positions, ends = (part[rows].to(backbone.device) for part in forest[:3])
            layout = Layout.of(ends.view(1, -1) > 0, count)
            hidden, arguments = backbone.enter(
                tokens.flatten()[layout.to_stream], positions.flatten()[layout.to_stream]
            )
            bias = backbone.bias(tree_mask(ends))
            for layer in range(self.needs.layers + 1):
                if layer in self.needs.hidden:
                    self._keep(self.hidden, layer, start * width, layout.spread(hidden))
                if layer < self.needs.layers:
                    record: list[Tensor] = []
                    attending = AttentionInputs(bias, layout, record=record)
                    hidden = call_layer(backbone.layers[layer], hidden, arguments[layer], attending)
                    if layer in self.needs.kv:
                        self._keep(self.kv_cache, layer, start * width, record[0].flatten(0, 1))
            advance(count)

    @property
    def bytes(self) -> int:
        return sum(table.nbytes for table in (*self.hidden.values(), *self.kv_cache.values()))

    def _keep(self, tables: dict[int, Tensor], layer: int, start: int, part: Tensor) -> None:
        if layer not in tables:
            tables[layer] = self._allocate((len(self.tokens), *part.shape[1:]), part.dtype)
        tables[layer][start : start + len(part)] = part

    def _allocate(self, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
        size = math.prod(shape) * dtype.itemsize
        if size <= self._room:
            self._room -= size
            return torch.empty(shape, dtype=dtype, device=self.backbone.device)
        self.spilled = True
        (folder := disk_cache.folder()).mkdir(parents=True, exist_ok=True)
        if size > DISK_SHARE * shutil.disk_usage(folder).free:
            raise OSError(
                errno.ENOSPC, f"A cache of {size / 1e9:.2f} GB would take over half of what is free", str(folder)
            )
        with tempfile.TemporaryFile(dir=folder) as file:
            # Writing the blocks now makes a full disk an error here, and not a bus error later.
            for written in range(0, size, 1 << 24):
                file.write(bytes(min(1 << 24, size - written)))
            file.flush()
            return torch.from_numpy(np.memmap(file, np.uint8, "r+", shape=size)).view(dtype).view(shape)


def take(table: Tensor, places: Tensor) -> Tensor:
    """Rows of a cached table, on the device of `places`. Padding gets the first row."""
    rows = table.index_select(0, places.flatten().clamp(min=0).to(table.device))
    return rows.to(places.device).view(*places.shape, *table.shape[1:])

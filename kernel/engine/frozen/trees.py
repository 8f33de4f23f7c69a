"""Token sequences as prefix trees, so that a shared start is computed once.

Questions share their wording, and a question's options share its prompt and often their first tokens.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

ROW_TOKENS = 192  # attention is quadratic in this, and still a small part of a layer's work
FEWEST_SHARED = 16  # tokens at the start of every prompt, for them to be treated apart
MOST_FOR_SHARING = 512  # tokens that a row grows to, so that a long shared start is computed less often


class Item(NamedTuple):
    prompt: list[int]
    options: list[list[int]]  # a training item has only the right one
    topic: tuple[int, int, int] = (0, 0, 0)  # where its name starts and ends in the prompt, and where its line ends


class Tree:
    """Tokens in depth-first order. Sequences must be added in sorted order."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.ends: list[int] = []  # one past the last place of each token's subtree
        self._path: list[int] = []

    def shared(self, sequence: Sequence[int]) -> int:
        pairs = zip(self._path, sequence, strict=False)
        differing = (i for i, (place, token) in enumerate(pairs) if self.tokens[place] != token)
        return next(differing, min(len(self._path), len(sequence)))

    def add(self, sequence: Sequence[int]) -> list[int]:
        """Returns the place of each of the sequence's tokens."""
        shared, start = self.shared(sequence), len(self.tokens)
        self.tokens += sequence[shared:]
        self.positions += range(shared, len(sequence))
        self.ends += [0] * (len(sequence) - shared)
        self._path = self._path[:shared] + list(range(start, len(self.tokens)))
        for place in self._path:
            self.ends[place] = max(self.ends[place], self._path[-1] + 1)
        return self._path


class Places(NamedTuple):
    """Where each item's tokens are in a forest. -1 is padding. O options of K tokens."""

    prefix: Tensor  # [items, P] the prompt without its last token
    slots: Tensor  # [items, A] the tokens that predict an answer token: the prompt's last, then the options'
    ends: Tensor  # [items, A] subtree ends, among the item's slots
    reading: Tensor  # [items, A, 2] an option that each slot belongs to, and how many of its tokens come before
    option_slots: Tensor  # [items, O, K] the slot that predicts each token of each option
    option_tokens: Tensor  # [items, O, K]
    topic: Tensor  # [items, 3] as in `Item`

    def read(self) -> Tensor:
        """Return the answer tokens up to each slot, [..., A, K]. One long answer makes this too large to store."""
        option, count = self.reading[..., None].unbind(-2)
        tokens = self.option_tokens.take_along_dim(option.clamp(min=0), -2)
        return tokens.masked_fill(torch.arange(tokens.shape[-1], device=tokens.device) >= count, -1)


class Forest(NamedTuple):
    tokens: Tensor  # [trees, width]; a place is an index into these, flattened
    positions: Tensor
    ends: Tensor
    places: Places
    shared: int  # tokens at the start of every item's prefix; 0 if they are few


def grow(items: Sequence[Item]) -> Forest:
    def sequences(item: Item) -> list[list[int]]:
        return [item.prompt + option[:-1] for option in item.options]

    # Fill each tree with neighbours in sorted order, keeping an item whole.
    sizes = [len(item.prompt) + len({tuple(o[:i]) for o in item.options for i in range(1, len(o))}) for item in items]
    prefixes = [item.prompt[:-1] for item in items]
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(min(prefixes), max(prefixes), strict=False)))
    shared *= shared >= FEWEST_SHARED and len(items) > 1
    width = max(ROW_TOKENS, max(sizes) * 3 // 2, min(4 * shared, MOST_FOR_SHARING))
    groups: list[list[int]] = []
    room, prompts = 0, Tree()
    for index in sorted(range(len(items)), key=lambda i: items[i].prompt):
        if sizes[index] - prompts.shared(items[index].prompt) > room or not groups:
            groups.append([])
            room, prompts = width, Tree()
        room -= sizes[index] - prompts.shared(items[index].prompt)
        prompts.add(items[index].prompt)
        groups[-1].append(index)

    trees = [Tree() for _ in groups]
    paths: list[list[list[int]]] = [[[] for _ in item.options] for item in items]
    home = [0] * len(items)
    for number, (tree, group) in enumerate(zip(trees, groups, strict=True)):
        for sequence, index, option in sorted((s, i, o) for i in group for o, s in enumerate(sequences(items[i]))):
            paths[index][option], home[index] = tree.add(sequence), number

    described = (_describe(item, paths[i], trees[home[i]], home[i] * width) for i, item in enumerate(items))
    prefix, slots, ends, reading, option_slots = zip(*described, strict=True)
    option_tokens = padded([padded(item.options) for item in items])
    places = Places(
        torch.from_numpy(padded(prefix)),
        torch.from_numpy(padded(slots)),
        torch.from_numpy(padded(ends)),
        torch.from_numpy(padded(reading)),
        torch.from_numpy(padded(option_slots)),
        torch.from_numpy(option_tokens),
        torch.tensor([item.topic for item in items]),
    )
    tokens, positions, tree_ends = (
        torch.from_numpy(padded([getattr(tree, part) for tree in trees], at_least=(width,))).clamp(min=0)
        for part in ("tokens", "positions", "ends")
    )
    return Forest(tokens, positions, tree_ends, places, shared)


def _describe(item: Item, paths: list[list[int]], tree: Tree, offset: int) -> tuple[np.ndarray, ...]:
    root = len(item.prompt) - 1
    reading = {place: (option, count) for option, path in enumerate(paths) for count, place in enumerate(path[root:])}
    slots = sorted(reading)
    return (
        np.array(paths[0][:root], dtype=np.int64) + offset,
        np.array(slots) + offset,
        np.searchsorted(slots, [tree.ends[place] for place in slots]),
        np.array([reading[place] for place in slots]),
        padded([np.searchsorted(slots, path[root:]) for path in paths]),
    )


def padded(parts: Iterable[Sequence[int] | np.ndarray], at_least: tuple[int, ...] | None = None) -> np.ndarray:
    """Stack integer arrays of different sizes, padding with -1."""
    arrays = [np.asarray(part, dtype=np.int64) for part in parts]
    shape = np.max([array.shape for array in arrays] + ([at_least] if at_least else []), axis=0)
    result = np.full((len(arrays), *shape), -1, dtype=np.int64)
    for row, array in zip(result, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return result


def compacted(grid: Tensor) -> Tensor:
    """Return the order that moves each row's padding, which is -1, to its end, where none of it is left over."""
    return (grid < 0).to(torch.uint8).argsort(dim=1, stable=True)[:, : int((grid >= 0).sum(1).max())]

"""This module holds an import's edges as arrays, so that twenty million fit in memory, and drops the repeats."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import pyarrow
from numpy.typing import NDArray

from graphstore.graph import Ints, row_order
from graphstore.records import Claim

Numbers = NDArray[np.int32]


def _numbering() -> dict[Any, int]:
    """Return a dict that gives the next number to each key that it has not seen."""
    return defaultdict(count().__next__)


class Edges:
    """Edges are added, then their ends are numbered, and then the distinct ones are taken. Each step is done once."""

    def __init__(self) -> None:
        self.count = 0
        self.relations: dict[str, int] = _numbering()
        self._claims: dict[Claim, int] = _numbering()
        self._statements = array("i")  # Each is the number of a relation, followed by that of a claim.
        self._said, self._parallel = array("i"), bytearray()  # These two have an item for each edge.
        self._heads: list[Any] = []
        self._tails: list[Any] = []

    def statement(self, relation: str, claim: Claim) -> int:
        """Return a number for all that is said of an edge besides its ends."""
        self._statements.extend((self.relations[relation], self._claims[claim]))
        return len(self._statements) // 2 - 1

    def add(self, heads: Sequence[str], statements: list[int], tails: Sequence[str], *, parallel: bool) -> None:
        """Unless they are `parallel`, edges that differ in nothing but their sources count once."""
        self._heads.append(pyarrow.array(heads, pyarrow.large_string()))
        self._tails.append(pyarrow.array(tails, pyarrow.large_string()))
        self._said.fromlist(statements)
        self._parallel += bytes([parallel]) * len(statements)
        self.count += len(statements)

    def number_ends(self) -> tuple[list[str], Numbers]:
        """Return the distinct keys, and the place among them of each head and each tail, as two rows.

        Arrow does this in a fifth of the time that a dict takes.
        """
        ends = pyarrow.chunked_array(self._heads + self._tails, pyarrow.large_string()).dictionary_encode()
        self._heads, self._tails = [], []
        pyarrow.default_memory_pool().release_unused()
        keys = ends.chunk(0).dictionary.to_pylist() if self.count else []
        places = np.concatenate([np.empty(0, np.int32), *(chunk.indices.to_numpy() for chunk in ends.chunks)])
        return keys, places.reshape(2, self.count)

    def distinct(self, ends: Numbers) -> tuple[Ints, list[Claim]]:
        """Return the rows of `Graph.edges` and their claims, given the nodes at the ends."""
        said = np.asarray(self._statements, dtype=np.int32).reshape(-1, 2)[np.asarray(self._said, dtype=np.int32)]
        edges, parallel = np.stack([ends[0], said[:, 0], ends[1], said[:, 1]], axis=1), np.array(self._parallel, bool)
        edges = np.concatenate([self._without_repeats(edges.compress(~parallel, 0)), edges.compress(parallel, 0)])
        claims, self._claims = list(self._claims), {}
        used = np.bincount(edges[:, 3], minlength=len(claims)) > 0
        edges[:, 3] = (np.cumsum(used) - 1)[edges[:, 3]]
        return edges.astype(np.int64), [claim for claim, is_used in zip(claims, used.tolist(), strict=True) if is_used]

    def _without_repeats(self, edges: Numbers) -> Numbers:
        """Keep the first of the edges that differ only in their sources, and give it the sources of all."""
        claims = list(self._claims)
        alike = np.arange(len(claims), dtype=np.int32)
        if len({claim.sources for claim in claims}) > 1:
            unsourced = _numbering()
            alike[:] = [unsourced[claim._replace(sources=())] for claim in claims]
        edges = edges.take(row_order(np.column_stack([edges[:, :3], alike[edges[:, 3]]])), axis=0)
        is_first = np.arange(len(edges)) == 0
        for column in (*edges.T[:3], alike[edges[:, 3]]):
            is_first[1:] |= column[1:] != column[:-1]
        kept, kept_as = edges.compress(is_first, 0), np.cumsum(is_first) - 1
        more: dict[int, set[str]] = defaultdict(set)
        for row in np.flatnonzero(edges[:, 3] != kept[kept_as, 3]).tolist():
            more[int(kept_as[row])].update(claims[edges[row, 3]].sources)
        for row, sources in more.items():
            claim = claims[kept[row, 3]]
            kept[row, 3] = self._claims[claim._replace(sources=tuple(sorted(sources.union(claim.sources))))]
        return kept

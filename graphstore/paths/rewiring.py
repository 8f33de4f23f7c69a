"""This module makes the structural null, in which who is joined to whom changes and nothing else does.

Two edges of one relation swap their tails. So every node keeps its number of edges of each relation in each direction,
and a swap that would make a self-loop or repeat an edge is not made.
"""

import numpy as np
from numpy.random import Generator

from graphstore.graph import Ints
from graphstore.paths.adjacency import among

SWAPS_AN_EDGE = 3  # on average, after which the result is well mixed
MOST_ROUNDS = 12  # a relation that is nearly complete has few swaps to offer


def swap_tails(triples: Ints, rng: Generator) -> Ints:
    """Return the triples, row for row, with the tails swapped within each relation."""
    if not len(triples):
        return triples
    nodes, relation, tails = int(triples[:, [0, 2]].max()) + 1, triples[:, 1], triples[:, 2].copy()
    heads, before = triples[:, 0], (relation * nodes + triples[:, 0]) * nodes  # an edge's key is `before` plus its tail
    moved = 0
    for number in range(MOST_ROUNDS):
        order = np.argsort(relation + rng.random(len(tails)))[number % 2 * (len(tails) > 2) :]
        one, other = order[: len(order) // 2 * 2].reshape(-1, 2).T
        new = np.stack([before[one] + tails[other], before[other] + tails[one]])
        # A random few stay, or a relation of two edges would swap back and forth in step with the rounds.
        allowed = (relation[one] == relation[other]) & (rng.random(len(one)) < 0.9)
        allowed &= (heads[one] != tails[other]) & (heads[other] != tails[one])
        allowed &= ~among(new, np.sort(before + tails)).any(0)
        proposed = np.sort(new[:, allowed], axis=None)
        allowed &= ~among(new, proposed[1:][proposed[1:] == proposed[:-1]]).any(0)
        one, other = one[allowed], other[allowed]
        tails[one], tails[other] = tails[other], tails[one]
        if (moved := moved + 2 * len(one)) >= SWAPS_AN_EDGE * len(tails):
            break
    return np.column_stack([triples[:, :2], tails])

"""Evidence policies: which of a graph's edges a reader is shown, given sources and candidate answers.

Each takes edges [e, 3] of (head, relation, tail) and candidates from the best down, and returns a mask over
the edges. None looks at a relation or at the gold answer.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from graphstore.graph import Ints

Mask = NDArray[np.bool_]
EDGE_COST = 0.5  # G-Retriever's default, against prizes of k, k − 1, … 1


def induced(edges: Ints, sources: Ints, candidates: Ints) -> Mask:
    """Edges wholly among the sources and candidates. A path's middle node is lost unless it is one too."""
    kept = np.concatenate([sources, candidates])
    return np.isin(edges[:, 0], kept) & np.isin(edges[:, 2], kept)


def bridge(edges: Ints, sources: Ints, candidates: Ints) -> Mask:
    """Every edge out of a source or into a candidate, which holds every two-hop path between them."""
    return np.isin(edges[:, 0], sources) | np.isin(edges[:, 2], candidates)


def steiner(edges: Ints, sources: Ints, candidates: Ints) -> Mask:
    """G-Retriever's prize-collecting Steiner tree, rooted at the first source, with its links' edges.

    It connects the candidates cheaply, and takes no notice of direction or relation in doing so.
    """
    from pcst_fast import pcst_fast

    if not len(edges) or not len(sources):
        return np.zeros(len(edges), dtype=bool)
    links, link_of_edge = np.unique(np.sort(edges[:, [0, 2]], axis=1), axis=0, return_inverse=True)
    prizes = np.zeros(1 + max(links.max(), *sources, *candidates))
    prizes[candidates] = np.arange(len(candidates), 0, -1)
    prizes[sources] = len(candidates) + 1
    _, chosen = pcst_fast(links, prizes, np.full(len(links), EDGE_COST), int(sources[0]), 1, "gw", 0)
    return np.isin(link_of_edge.ravel(), chosen)


POLICIES: dict[str, Callable[[Ints, Ints, Ints], Mask]] = {"induced": induced, "bridge": bridge, "steiner": steiner}

"""Evidence policies: which of a graph's edges a reader is shown, given sources and candidate answers.

Each takes edges [e, 3] of (head, relation, tail) and candidates from the best down, and returns a mask over
the edges. None looks at a relation or at the gold answer.
"""

from collections.abc import Callable
from functools import cache
from importlib.metadata import distributions
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphstore.errors import InputError
from graphstore.graph import Ints

Mask = NDArray[np.bool_]
EDGE_COST = 0.5  # G-Retriever's default, against prizes of k, k − 1, … 1


def check_installed(policy: str, where: str) -> None:
    """The original pcst-fast has the same module name, and returns wrong trees under numpy 2, so it does not count."""
    if policy == "steiner" and not any(distributions(name="pcst-fast2")):
        raise InputError(
            f'{where} has evidence = "steiner", which needs the package pcst-fast2. Install it with '
            '`pip install pcst-fast2`, or use evidence = "bridge".'
        )


@cache
def _solver() -> Any:
    check_installed("steiner", "An arm")  # It may have been registered on another machine.
    from pcst_fast import pcst_fast

    return pcst_fast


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
    if not len(edges) or not len(sources):
        return np.zeros(len(edges), dtype=bool)
    links, link_of_edge = np.unique(np.sort(edges[:, [0, 2]], axis=1), axis=0, return_inverse=True)
    prizes = np.zeros(1 + max(links.max(), *sources, *candidates))
    prizes[candidates] = np.arange(len(candidates), 0, -1)
    prizes[sources] = len(candidates) + 1
    _, chosen = _solver()(links, prizes, np.full(len(links), EDGE_COST), int(sources[0]), 1, "gw", 0)
    return np.isin(link_of_edge.ravel(), chosen)


POLICIES: dict[str, Callable[[Ints, Ints, Ints], Mask]] = {"induced": induced, "bridge": bridge, "steiner": steiner}

"""This module explains a retrieval by the edges that brought each node its activation, hop by hop."""

from typing import NamedTuple

import numpy as np

from graphstore.errors import InputError
from graphstore.queries.explorer import Explorer, Link
from graphstore.spreading import HOPS

REASONS = 3  # kept for each node


class Reason(NamedTuple):
    hop: int
    link: Link  # ends at the node
    amount: float  # below zero for a contradiction


class Lit(NamedTuple):
    node: int
    activation: float
    hop: int  # when it was first reached; 0 if the text named it
    by_hop: list[float]  # its activation after hop 0, 1, …
    gain: float  # what lenses multiplied it by
    reasons: list[Reason]  # the largest, whichever their sign


class Activation(NamedTuple):
    lenses: dict[str, float]  # those that applied, and how strongly
    lit: list[Lit]  # exactly what a mechanism would retrieve: the linked nodes, then the strongest
    suppressed: list[Lit]  # nodes that contradictions left at zero or below


def activate(explorer: Explorer, text: str, lens: str | None = None, limit: int = 32, hops: int = HOPS) -> Activation:
    linked = explorer.linker.link(text)
    if not linked:
        raise InputError(f"{text!r} names no node of this graph. Search for the name, and put it in the text.")
    retriever = explorer.retriever
    evidence = retriever.retrieve(linked, limit, lens, hops)
    seeds = evidence.nodes[: evidence.linked]
    focus = retriever.focus(seeds, lens)
    spread = list(retriever.spread(seeds, limit, lens, hops))
    rows, reached, amounts = map(np.concatenate, zip(*spread, strict=True))
    hop_of = np.repeat(np.arange(1, hops + 1), [len(hop.rows) for hop in spread])

    def explained(node: int) -> Lit:
        mine = np.flatnonzero(reached == node)
        by_hop = np.bincount(hop_of[mine], amounts[mine], hops + 1).cumsum().tolist()
        largest = mine[np.argsort(-np.abs(amounts[mine]), kind="stable")[:REASONS]]
        reasons = [Reason(int(hop_of[i]), explorer.step(rows[i]), float(amounts[i])) for i in largest]
        gain = float(retriever.gains(np.array([node]), focus)[0])
        return Lit(node, by_hop[-1], int(hop_of[mine[0]]), by_hop, gain, reasons)

    opposed = map(explained, np.setdiff1d(reached[amounts < 0], seeds).tolist())
    return Activation(
        {name: weight for name, weight in zip(retriever.lenses, focus.tolist(), strict=True) if weight},
        [Lit(seed, 1.0, 0, [1.0] * (hops + 1), 1.0, []) for seed in seeds.tolist()]
        + [explained(node) for node in evidence.nodes[evidence.linked :].tolist()],
        sorted((lit for lit in opposed if lit.activation <= 0), key=lambda lit: lit.activation)[:limit],
    )


def why(explorer: Explorer, lit: Lit) -> str:
    """Give the reasons in a line of plain text."""
    if not lit.reasons:
        return "named in the text"
    nodes, parts = explorer.graph.nodes, []
    for _, link, amount in lit.reasons:
        doubt = f", confidence {link.claim.confidence:g}" if link.claim.confidence < 1 else ""
        parts.append(f"{nodes[link.start].name} → {link.wording} ({amount:+.2g}{doubt})")
    return "; ".join(parts) + (f"; lens ×{lit.gain:.3g}" if lit.gain != 1 else "")

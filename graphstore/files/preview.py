"""This module shows how an import was understood, so that a wrong reading is seen at once."""

from collections.abc import Mapping

import numpy as np

from graphstore.files.inverses import FALLBACKS
from graphstore.graph import Graph

EXAMPLES = 3
LONGEST_NAME = 60


def examples(graph: Graph) -> list[dict[str, str]]:
    """Return a few facts as sentences, in both directions, from the commonest relations."""
    relations = graph.facts[:, 1]
    common = np.argsort(-np.bincount(relations), kind="stable")[:EXAMPLES]
    rows = [np.flatnonzero(relations == relation) for relation in common]
    chosen = [each[len(each) * quarter // 4] for quarter in (2, 1, 3) for each in rows if len(each)]
    found = []
    for head, relation, tail, _ in graph.each_edge(graph.facts[list(dict.fromkeys(chosen))[:EXAMPLES]]):
        first, last = (f'"{name[:LONGEST_NAME]}{"…" * (len(name) > LONGEST_NAME)}"' for name in (head.name, tail.name))
        found.append(
            {"forwards": f"{first} {relation.name} {last}.", "backwards": f"{last} {relation.inverse} {first}."}
        )
    return found


def unworded(graph: Graph) -> list[str]:
    """Return the relations for which no natural wording of the other direction was found."""
    return [relation.name for relation in graph.relations if relation.inverse.endswith(FALLBACKS)]


def column_sentence(table: str, uses: Mapping[str, str]) -> str:
    """Return a sentence such as "From edges.csv: source as head, target as tail, and weight as an attribute."."""
    parts = [f"{column} as {use}" for column, use in uses.items() if use != "attribute"]
    if attributes := [column for column, use in uses.items() if use == "attribute"]:
        parts.append(f"{', '.join(attributes)} as {'attributes' if attributes[1:] else 'an attribute'}")
    return f"From {table}: {'; '.join(parts)}."

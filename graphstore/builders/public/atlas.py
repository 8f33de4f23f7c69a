"""This module reads the Cognitive Atlas: concepts, the tasks that measure them, batteries and theories.

It is crowd-sourced, and a paper listed under an entry need not support any statement about it. So only the citations
attached to an assertion become sources. Contrasts, conditions and indicators are details of a task, not nodes.
Disorders are left out: their hierarchy in this export is scrambled, with many cycles and wrong parents.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphstore.builders.cluster import Cluster
from graphstore.builders.public.merging import Link, Term, merge, plain
from graphstore.builders.vocabulary import COGNITIVE, KIND_OF, MEASURES, PART_OF
from graphstore.graph import Relation

CROWD_SOURCED = 0.7  # scales each assertion's own confidence
NOT_ENTRIES = {"", "test term"}

CLASSED_UNDER = Relation("is classed under", "is the class of", COGNITIVE, ("concept class",))
IN_BATTERY = Relation("is in the battery", "includes the task", ("task",), ("task",))
DESCENDS = Relation("is descended from", "gave rise to", ("task",), ("task",))
IN_THEORY = Relation("figures in", "makes use of", COGNITIVE, ("theory",))

KINDS = {
    "Concept": "construct",
    "Task": "task",
    "Battery": "task",
    "Theory": "theory",
    "ConceptClass": "concept class",
}
FIELDS = {
    "kind_of": KIND_OF,
    "part_of": PART_OF,
    "asserts": MEASURES,
    "classified_under": CLASSED_UNDER,
    "in_battery": IN_BATTERY,
}
# An assertion's relation is given only in its wording.
WORDINGS = {" is a kind of ": KIND_OF, " is a part of ": PART_OF, " is measured by ": MEASURES, " descended ": DESCENDS}

Entry = dict[str, Any]


def add_atlas(cluster: Cluster, files: dict[str, Path]) -> list[str]:
    def entries(collection: str) -> list[Entry]:
        return list(json.loads(files[f"{collection}Collection.json"].read_bytes())["entries"])

    terms, links = {}, []
    for collection, kind in KINDS.items():
        for entry in entries(collection):
            if (name := _text(entry, "name")) in NOT_ENTRIES:
                continue
            aliases = re.split(r"[,;()]", _text(entry, "alias", "collection_alias"))
            terms[entry["id"]] = Term(
                kind,
                f"class:{name.lower()}" if collection == "ConceptClass" else name,
                _text(entry, "definition_text", "collection_description"),
                [alias.strip() for alias in aliases if alias.strip()],
            )
            for field, relation in FIELDS.items():
                links += [Link(entry["id"], relation, tail, CROWD_SOURCED) for tail in entry.get(field) or ()]

    # A concept names the contrasts that measure it, and a task the contrasts that it has.
    tasks = {contrast: task["id"] for task in entries("Task") for contrast in task.get("has_contrast") or ()}
    for concept in entries("Concept"):
        contrasts = [contrast for contrast in concept.get("measured_by") or () if contrast in tasks]
        links += [Link(tasks[contrast], MEASURES, concept["id"], CROWD_SOURCED) for contrast in contrasts]

    citations = {entry["id"]: entry for entry in entries("Citation")}
    for assertion in entries("Assertion"):
        if assertion.get("truth_value") != "negative":
            links += _asserted(cluster, assertion, citations)
    return merge(cluster, terms, links)


def _asserted(cluster: Cluster, assertion: Entry, citations: dict[str, Entry]) -> Iterator[Link]:
    relation = next((relation for words, relation in WORDINGS.items() if words in assertion.get("name", "")), None)
    if not (relation and assertion.get("subject") and assertion.get("predicate")):
        return
    [subject], [predicate] = assertion["subject"], assertion["predicate"]
    head, tail = (predicate, subject) if relation == MEASURES else (subject, predicate)
    cited = tuple(_cite(cluster, citations[id_]) for id_ in assertion.get("has_citation") or () if id_ in citations)
    yield Link(head, relation, tail, round(CROWD_SOURCED * int(assertion["confidence_level"]) / 100, 2), cited)
    for theory in assertion.get("in_theory") or ():
        yield from (Link(end, IN_THEORY, theory, CROWD_SOURCED) for end in (head, tail))


def _cite(cluster: Cluster, work: Entry) -> str:
    parts = (_text(work, f"citation_{field}").rstrip(".") for field in ("authors", "pubdate", "desc", "pubname"))
    citation = ". ".join(filter(None, parts)) + "."
    return cluster.builder.source(f"{cluster.source}:{work['id']}", citation, url=_text(work, "citation_url"))


def _text(entry: Entry, *fields: str) -> str:
    """Return the first field that is filled in. The Atlas writes an empty one as "None"."""
    return next((plain(entry[field]) for field in fields if entry.get(field) not in (None, "", "None")), "")

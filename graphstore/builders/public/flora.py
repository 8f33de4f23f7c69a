"""This module reads FLoRA's studies and replications.

Every outcome is kept as evidence, and none is folded into a verdict.

A study is debated when any replication failed or had mixed results. FLoRA spans all fields, not only cognition.
"""

import csv
import json
from collections import defaultdict
from pathlib import Path

from graphstore.builders.cluster import Cluster
from graphstore.builders.names import Names, words
from graphstore.builders.public.merging import plain
from graphstore.builders.vocabulary import MENTAL
from graphstore.graph import Relation, Side
from graphstore.records import AGAINST, DEBATED, ESTABLISHED, FOR, MIXED

MISSING = ("", "NA")
MENTION = 0.3  # the confidence of a link made from words in a title

STUDY = ("study",)
REPLICATES = Relation("replicates", "is replicated by", STUDY, STUDY)
FAILS = Relation("fails to replicate", "is not replicated by", STUDY, STUDY, contradiction=True)
PARTLY = Relation("partly replicates", "is partly replicated by", STUDY, STUDY)
REEXAMINES = Relation("re-examines", "is re-examined by", STUDY, STUDY)
EVIDENCE_ON = Relation("is evidence on", "has the evidence", STUDY, ("claim",))
MENTIONS = Relation("has in its title", "is in the title of", STUDY, (*MENTAL, "task", "theory"))

# Any other outcome (uninformative, descriptive, flawed, unknown) takes no side.
OUTCOMES = {
    "successful": (FOR, REPLICATES),
    "success": (FOR, REPLICATES),
    "successful || success": (FOR, REPLICATES),
    "failed": (AGAINST, FAILS),
    "failure": (AGAINST, FAILS),
    "mixed": (MIXED, PARTLY),
}


def add_replications(cluster: Cluster, files: dict[str, Path]) -> list[str]:
    with files["flora.csv"].open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    studies = _Studies(cluster)
    pairs = [row for row in rows if _identity(row, "o") != _identity(row, "r")]
    for row in pairs:
        original, replication = studies.add(row, "o"), studies.add(row, "r")
        stance, relation = OUTCOMES.get(row["outcome"], (None, REEXAMINES))
        cluster.edge(
            _key(replication), relation, _key(original), sources=[replication], attributes={"outcome": row["outcome"]}
        )
        if stance:
            quote = "" if row["outcome_quote"] in MISSING else plain(row["outcome_quote"])
            studies.add_sides(
                original, Side(FOR, (original,), "The original study."), Side(stance, (replication,), quote)
            )
    studies.tie_to_the_core()
    return [f"{len(pairs):,} pairs of studies. Left out: {len(rows) - len(pairs)} that give one paper for both."]


def _key(source: str) -> str:
    return f"study:{source}"


def _identity(row: dict[str, str], side: str) -> str:
    """`side` is "o" for the original and "r" for the replication, as in FLoRA's column names."""
    doi = row[f"doi_{side}"].lower()
    return doi if doi.startswith("10.") else "-".join([*words(row[f"title_{side}"]), row[f"year_{side}"]])


class _Studies:
    """Each paper is a source, and a node named by its title."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.builder = cluster, cluster.builder
        self.names = Names(self.builder)
        self.sources = {source.doi: source.key for source in self.builder.sources.values() if source.doi}
        self.titles: dict[str, str] = {}  # by source

    def add(self, row: dict[str, str], side: str) -> str:
        """Add a paper, and return its key as a source."""
        identity = _identity(row, side)
        title, year, journal, authors, url = (
            "" if (text := row.get(f"{field}_{side}", "")) in MISSING else text
            for field in ("title", "year", "journal", "author", "url")
        )
        title, who = plain(title).rstrip("."), f"{_authors(authors)} ({year or 'undated'})"
        if identity not in self.sources:
            doi = identity if identity.startswith("10.") else ""
            citation = ". ".join(filter(None, (who, title, plain(journal)))) + "."
            key = f"doi:{doi}" if doi else f"{self.cluster.source}:{identity}"
            self.sources[identity] = self.builder.source(key, citation, doi=doi, url=url)
        source = self.sources[identity]
        if source not in self.titles:
            self.titles[source] = title
            name = self.names.claim(title, who, identity)
            self.cluster.node("study", name, self.builder.sources[source].citation, key=_key(source), sources=[source])
        return source

    def add_sides(self, source: str, *sides: Side) -> None:
        node = self.builder.nodes[_key(source)]
        status = ESTABLISHED if all(side.stance == FOR for side in sides) else DEBATED
        self.builder.node(node.kind, node.name, key=node.key, status=status, sides=sides)

    def tie_to_the_core(self) -> None:
        """Link a study to the claims that cite it, and to the concepts that its title names in two words or more."""
        concepts = defaultdict(list)
        for node in list(self.builder.nodes.values()):
            if node.kind == "claim":
                for source in set(node.sources) & self.titles.keys():
                    self.cluster.edge(_key(source), EVIDENCE_ON, node.key)
                    # A study that FLoRA lists only successes for stays as contested as the claim that it backs.
                    backs = any(side.stance == FOR and source in side.sources for side in node.sides)
                    if backs and self.builder.nodes[_key(source)].status == ESTABLISHED:
                        self.add_sides(source, *node.sides)
            elif node.kind in MENTIONS.tails and node.key.startswith("concept:"):
                for name in (node.name, *node.aliases):
                    concepts[words(name)].append(node.key)
        for source, title in self.titles.items():
            said = words(title)
            for phrase in {said[start : start + size] for size in (2, 3, 4) for start in range(len(said) - size + 1)}:
                for key in concepts.get(phrase, ()):
                    self.cluster.edge(_key(source), MENTIONS, key, confidence=MENTION)


def _authors(listed: str) -> str:
    """FLoRA lists people as JSON, and a consortium as plain text."""
    authors = json.loads(listed) if listed.startswith("[") else [{"family": listed}]
    names = [plain(author["family"]) for author in authors if author.get("family")]
    return f"{names[0]} et al." if len(names) > 2 else " and ".join(names) or "Authors not listed"

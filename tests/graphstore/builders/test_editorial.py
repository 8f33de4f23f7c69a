import csv
from collections import Counter

import pytest

from graphstore.builders import editorial, troubleshooting
from tests.graphstore.builders.fake_machine import SHARED
from tests.samples import sample_graph

DOMAINS = (
    "working memory, executive function, attention, memory systems, reasoning, language, social cognition, "
    "psychometrics, perception, metacognition, emotion, decision-making, numerical cognition, "
    "motor and embodied cognition, creativity, aging, sleep, mental imagery, personality, concepts, development, "
    "music, learning, consciousness, wayfinding"
)


def test_each_of_the_25_domains_has_12_concepts_and_edges_inside_and_across(canonical):
    sizes = Counter(node.cluster for node in canonical.nodes)
    pairs = {(edge.head.cluster, edge.tail.cluster) for edge in canonical.each_edge()}
    domains = set(DOMAINS.split(", "))
    assert len(domains) == 25
    for domain in domains:
        assert sizes[domain] >= 12
        assert (domain, domain) in pairs
        assert any((domain, other) in pairs for other in domains - {domain})


def test_only_analogies_join_the_halves(canonical):
    bridges = [edge for edge in canonical.each_edge() if edge.head.half != edge.tail.half]
    assert len(bridges) >= 5
    assert all("analogous" in edge.relation.name and edge.claim.attributes["analogy"] for edge in bridges)


def test_every_wording_means_one_directed_relation(canonical):
    assert len(set(canonical.wordings)) == len(canonical.wordings)


def test_lenses_weight_domains_that_exist(canonical):
    lenses = editorial.read("lenses.toml")["concepts"].values()
    assert {domain for lens in lenses for domain in lens["weights"]} <= set(DOMAINS.split(", "))
    assert canonical.nodes[canonical.index["concept:tonality"]].lenses == {"musical": 1.0}


def test_ten_troubleshooting_paths_are_read_back(canonical):
    paths = {path.symptom.name: path for path in troubleshooting.paths(canonical)}
    assert len(paths) == 10
    _, check, cause, fix = paths["apt refuses to install"]
    assert (check.attributes["command"], cause.name) == ("dpkg --audit", "interrupted upgrade")
    assert fix.attributes["command"].startswith("dpkg --configure -a")
    assert troubleshooting.paths(sample_graph()) == []


def test_every_cited_work_is_in_a_public_bibliography():
    if not SHARED.exists():
        pytest.skip("../shared/data is absent")
    with (SHARED / "references.tsv").open() as references, (SHARED / "flora/flora.csv").open() as flora:
        listed = [(row["doi"], row["title"], row["year"]) for row in csv.DictReader(references, delimiter="\t")]
        listed += [(r[f"doi_{s}"], r[f"title_{s}"], r[f"year_{s}"]) for r in csv.DictReader(flora) for s in "or"]
    for work in editorial.read("references.toml").values():
        same_doi = [(title, year) for doi, title, year in listed if doi.lower() == work.get("doi", "")]
        assert any(f"({year}). {title.rstrip('. ')}" in work["citation"] for title, year in same_doi), work

import json
import re
from dataclasses import replace
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from graphstore.builders.public import READERS, add_public, catalogue
from graphstore.builders.validations import validate
from graphstore.errors import InputError
from graphstore.storage import snapshots
from tests.graphstore.builders.fake_machine import SHARED, facts
from tests.samples import sample_graph

OBO = "format-version: 1.2\n\n" + "".join(
    f"[Term]\nid: NBO:{number}\nname: {name}\n{rest}\n\n"
    for number, name, rest in [
        (1, "Sleep", ""),
        (2, "napping", 'is_a: NBO:1 ! Sleep\nsynonym: "siesta" EXACT []\nsynonym: "mood" EXACT []'),
        (3, "hen", "is_a: NBO:4"),
        (4, "egg", "is_a: NBO:3"),
        (5, "dpkg", "is_a: NBO:2"),
        (6, "old", "is_a: NBO:2\nis_obsolete: true"),
    ]
)


@pytest.fixture
def publisher(tmp_path, monkeypatch):
    """A server on this machine that publishes a tiny nbo, pinned as the real one is. Gives the file that it serves."""
    pinned = replace(catalogue.find("nbo"), files={"nbo-base.obo": sha256(OBO.encode()).hexdigest()})
    file = tmp_path / "site" / pinned.repository / pinned.commit / "nbo-base.obo"
    file.parent.mkdir(parents=True)
    file.write_text(OBO)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(catalogue, "FILE_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(catalogue, "find", lambda _: pinned)
        monkeypatch.setattr(catalogue.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_a_download_is_merged_by_name_and_cached(canonical, publisher):
    graph, notes = add_public(canonical, "nbo")
    added = facts(graph).keys() - facts(canonical).keys()
    assert added == {("napping", "is a kind of", "sleep"), ("dpkg (term)", "is a kind of", "napping")}
    assert graph.nodes[graph.index["nbo:NBO:2"]].aliases == ("siesta",)
    assert "CC BY 3.0" in notes[0]
    assert "2 links on a cycle" in notes[1]
    publisher.unlink()
    assert add_public(canonical, "nbo").graph.hash == add_public(graph, "nbo").graph.hash == graph.hash


@pytest.mark.parametrize(("text", "cause"), [("changed", "pinned checksum"), (None, "Could not download|has no nbo")])
def test_a_changed_or_missing_file_changes_nothing(kg, db, canonical, publisher, text, cause):
    snapshots.save(db, "canonical", canonical)
    publisher.write_text(text) if text else publisher.unlink()
    for origin in ([], ["--from", publisher.parent]):
        ran = kg("graph", "add", "nbo", *origin)
        assert ran.code == 2
        assert re.search(cause, ran.err)
    assert snapshots.resolve(db, "canonical") == canonical.hash


def test_building_again_says_which_sets_it_leaves_behind(kg, root, publisher):
    kg("graph", "build", "--root", root)
    added = json.loads(kg("graph", "add", "nbo", "--from", publisher.parent, "--json").out)
    assert f"{added['hash'][:12]}, also held nbo" in kg("graph", "build", "--root", root).err


def test_a_misspelt_source_gets_a_suggestion(canonical):
    with pytest.raises(InputError, match="Did you mean 'flora'"):
        add_public(canonical, "floral")


def test_an_imported_graph_takes_no_public_source():
    with pytest.raises(InputError, match="was imported"):
        add_public(sample_graph(), "nbo", SHARED)


@pytest.fixture(scope="module")
def full(canonical):
    if not SHARED.exists():
        pytest.skip("../shared/data is absent")
    for name in READERS:
        canonical = add_public(canonical, name, SHARED / name).graph
    return canonical


def test_with_all_five_sets_it_passes_and_holds_254_two_sided_debates(full):
    assert [result for result in validate(full) if not result.passed] == []
    with_doi = {source.key for source in full.sources if source.doi}
    stances = [{side.stance for side in node.sides if with_doi.issuperset(side.sources)} for node in full.nodes]
    assert sum({"for", "against"} <= each for each in stances) >= 254
    assert all(source.licence and source.credit for source in full.sources if source.key in READERS)
    assert len({node.name for node in full.nodes}) == len(full.nodes)
    assert len(set(full.wordings)) == len(full.wordings)


def test_a_successful_replication_does_not_settle_a_debate(full):
    study, claim = (full.nodes[full.index[key]] for key in ("study:rauscher-1993", "concept:Mozart effect claim"))
    assert [side.stance for side in study.sides if side.note] == ["for", "for"]  # the original, and FLoRA's one row
    assert (claim.status, study.status) == ("debated", "debated")
    assert (study.name, "is evidence on", claim.name) in facts(full)


def test_the_atlas_arrives_without_its_blemishes(full):
    claim = facts(full)["stop signal task", "measures", "response inhibition"]
    assert {"editorial", "cognitive-atlas"} <= set(claim.sources)
    assert not [node for node in full.nodes if re.search(r"&#?\w+;|<br|^None$", node.description)]
    assert "test term" not in {node.name for node in full.nodes}

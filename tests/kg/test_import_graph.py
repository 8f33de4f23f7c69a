import json
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow
import pytest

from graphstore.storage import snapshots
from kg import InputError, Workbench


@pytest.fixture
def bench():
    with Workbench("new.sqlite", create=True) as bench:
        yield bench


def edges(bench, report):
    return list(snapshots.load(bench.db, report["hash"]).each_edge())


def test_a_database_is_made_only_when_asked_for():
    with pytest.raises(InputError, match="create=True"):
        Workbench("new.sqlite")
    assert not Path("new.sqlite").exists()


def test_a_networkx_graph_keeps_its_keys_names_and_parallel_edges(bench):
    peer = nx.MultiDiGraph()
    peer.add_node(1, name="Orla", type="baker", embedding=np.zeros(3))
    peer.add_edge(1, "Fenwick", key="lives in", weight=np.float64(2))
    peer.add_edge(1, "Fenwick", relation="knows")
    found = edges(bench, bench.import_graph(peer, "mine"))
    assert [(e.head[:3], e.relation.name, e.tail.name, e.claim.attributes) for e in found] == [
        (("1", "Orla", "baker"), "knows", "Fenwick", {}),
        (("1", "Orla", "baker"), "lives in", "Fenwick", {"weight": "2"}),
    ]
    peer.add_node("1")
    with pytest.raises(InputError, match="1 and '1' are the same as text"):
        bench.import_graph(peer, "mine")


def test_data_frames_give_what_the_command_gives_for_their_files(bench, kg):
    frames = [
        pyarrow.table({"id": [1, 2], "name": ["Orla", "Fenwick"], "description": ["A baker", None]}),
        pyarrow.table({"source": [1.0], "target": [2.0], "does": ["lives in"]}),
    ]
    Path("n.csv").write_text("id,name,description\n1,Orla,A baker\n2,Fenwick,\n")
    Path("e.csv").write_text("source,target,does\n1,2,lives in\n")
    ran = kg("graph", "import", "n.csv", "e.csv", "--name", "a", "--relation-from", "does", "--json")
    assert bench.import_graph(["n.csv", Path("e.csv")], "a", relation_from="does") == json.loads(ran.out)
    assert bench.import_graph(frames, "b", relation_from="does")["hash"] == json.loads(ran.out)["hash"]
    assert not bench.import_graph(frames, "c", dry_run=True)["stored"]
    assert list(snapshots.names(bench.db)) == ["a", "b"]


def test_a_mistake_names_the_keyword_that_fixes_it(bench):
    frame = pyarrow.table({"a": ["Orla", "Pim"], "b": ["Fenwick", "Lode"], "c": [0.5, 2]})
    with pytest.raises(InputError, match="columns='head,tail,weight'"):
        bench.import_graph(frame, "mine")
    assert bench.import_graph(frame, "mine", columns="head,tail,weight")["nodes"] == 4
    with pytest.raises(InputError, match="Did you mean 'columns'"):
        bench.import_graph(frame, "mine", colums="head")
    with pytest.raises(InputError, match="Cannot import a dict"):
        bench.import_graph({}, "mine")

"""One database of trained runs, made once, of which each test gets a copy."""

import shutil

import pytest

from graphstore.graph import GraphBuilder, Relation, Side
from graphstore.storage import snapshots
from jobs.database import connect
from jobs.ledger import registration
from jobs.queueing import inline
from kg import Workbench
from tests.kernel.conftest import model_folder  # noqa: F401
from tests.samples import sample_graph, sample_spec

EATS, OWNS = Relation("eats", "feeds"), Relation("owns", "serves")
# A pinned gate in the last layer makes even an untrained model say what the search finds.
CORE = {"mechanism": "core", "hops": 1, "layers": [3], "gate": 9.0, "steps": 0, "warmup_steps": 150}


def cited_graph():
    """The sample, and an otter that eats three things, one of them on doubtful authority."""
    builder = GraphBuilder(sample_graph())
    survey, note = builder.source("survey", "A survey", doi="10.0/x"), builder.source("note", "A [b]note")
    otter, trout, crayfish, heron, river = (
        builder.node("thing", name) for name in ("otter", "trout", "crayfish", "heron", "river")
    )
    builder.edge(otter, EATS, trout, sources=[survey])
    builder.edge(otter, EATS, crayfish, sources=[survey, note])
    builder.edge(otter, EATS, heron, status="debated", sides=[Side("against", (note,), "Seen only once")])
    builder.edge(otter, EATS, river, status="refuted")
    builder.edge(heron, OWNS, river)
    return builder.build()


def later_graph(without=""):
    """Otters now eat salmon. New nodes and a new relation sort first, so that every number changes."""
    builder = GraphBuilder(cited_graph())
    builder.edges = {
        edge: sources for edge, sources in builder.edges.items() if edge[0] != "thing:otter" and edge[1].name != without
    }
    salmon, mink = builder.node("animal", "salmon"), builder.node("animal", "mink")
    builder.edge("thing:otter", EATS, salmon)
    builder.edge(mink, EATS, "thing:trout")
    builder.edge(mink, Relation("admires", "is admired by"), salmon)
    return builder.build()


def train(folder, graph, written):
    with connect(folder / "experiments.sqlite", create=True) as db, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        patch.setenv("KG_CACHE", str(folder / "cache"))
        snapshots.save(db, "sample", graph)
        inline.run(db, registration.register(db, written).id)
    return folder


def copy_of(folder, tmp_path):
    shutil.copy(folder / "experiments.sqlite", tmp_path)
    return Workbench(tmp_path / "experiments.sqlite")


@pytest.fixture(scope="session")
def trained_core(tmp_path_factory):
    arms = {"base": {"mechanism": "none"}, "core": CORE}
    task = {"kind": "fact-qa", "train_items": 300, "eval_items": 4}
    return train(tmp_path_factory.mktemp("core"), cited_graph(), sample_spec(task=task, arms=arms, seeds=[0]))


@pytest.fixture
def bench(trained_core, tmp_path):
    """The pilot "tiny", whose core has learned one-hop questions."""
    return copy_of(trained_core, tmp_path)

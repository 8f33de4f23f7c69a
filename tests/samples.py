"""A small seeded graph and specs on it that need no download."""

from functools import cache
from random import Random

from graphstore.graph import GraphBuilder, Relation
from kernel import resolution
from kernel.evidence.views import Retrieval, View
from kernel.orders import Pack, Run, WorkOrder
from kernel.packing import group_into_packs
from kernel.specs.specfiles import merged
from kernel.tasks import task_of


@cache
def sample_graph(nodes=120, seed=0):
    """Each node has one edge of each of three relations, to a random other node."""
    rng, builder = Random(seed), GraphBuilder()
    names = sorted({"".join(rng.choices("abcdefgh", k=rng.randint(2, 5))) for _ in range(2 * nodes)})
    keys = [builder.node("thing", name, f"The thing {name}") for name in rng.sample(names, nodes)]
    for key in keys:
        for relation in (Relation("eats", "feeds"), Relation("owns", "serves"), Relation("hits", "dodges")):
            builder.edge(key, relation, rng.choice([other for other in keys if other != key]))
    return builder.build()


def sample_spec(**overrides):
    """A spec as written, on the graph named "sample". `arms` and `hypotheses` replace; other tables merge."""
    written = {
        "id": "tiny",
        "graph": "sample",
        "backbone": {"model": "fresh-tiny", "precision": "fp32"},
        "task": {"kind": "two-hop", "train_items": 48, "eval_items": 12},
        "train": {"steps": 4, "batch_size": 4},
        "arms": {
            "base": {"mechanism": "none"},
            "core": {"mechanism": "core", "warmup_steps": 3, "warmup_batch_size": 4},
            "core-rewired": {"like": "core", "control": "rewired"},
        },
        "hypotheses": {"H1": {"claim": "Structure matters", "arm": "core", "versus": "core-rewired"}},
    }
    if "arms" in overrides:
        written["arms"], written["hypotheses"] = {}, {}
    if "hypotheses" in overrides:
        written["hypotheses"] = {}
    return merged(written, overrides)


def work_order(written, graph=None, questions=None, **fields):
    """Every run of a spec, scored on the dev split."""
    spec, graph = resolution.resolve(written), graph or sample_graph()
    splits = (questions or task_of(spec.task).generate(graph)).splits
    runs = [Run(i, *pair) for i, pair in enumerate((arm, seed) for arm in spec.arms for seed in spec.seeds)]
    packs = [Pack(i, members) for i, members in enumerate(group_into_packs(spec, runs))]
    return WorkOrder(spec, graph, splits["train"], splits["dev"], packs, **{"device": "cpu"} | fields)


def view(control="none", seed=0, probe=""):
    """What an arm that reads the default subgraph sees."""
    return View(Retrieval("spreading", '{"hops":2,"retrieved_nodes":32}'), control, seed, probe)

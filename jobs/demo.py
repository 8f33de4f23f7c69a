"""This module prepares the quickstart experiment on this machine's own graph, sized to what that graph can ask."""

from collections.abc import Callable

from graphstore.storage.database import Database
from jobs.ledger import experiments, registration
from jobs.ledger.experiments import Experiment
from kernel.specs import specfiles

QUICKSTART = "quickstart"


def prepare(db: Database, say: Callable[[str], None]) -> Experiment:
    if experiment := experiments.find(db, QUICKSTART):
        return experiment

    from graphstore.builders import build_canonical
    from graphstore.storage import snapshots
    from kernel.tasks.sizing import fit_to_graph

    written = specfiles.read(specfiles.builtin()[QUICKSTART])
    if written["graph"] not in snapshots.names(db):
        built = build_canonical()
        for note in built.notes:
            say(note)
        snapshots.save(db, written["graph"], built.graph)
    graph = snapshots.load(db, snapshots.resolve(db, written["graph"]))
    say(f"This machine's graph has {len(graph.nodes):,} nodes and {len(graph.triples):,} edges.")
    task = fit_to_graph(written["task"], graph)
    if task != written["task"]:
        say(f"It is small, so it gets {task['train_items']} training and {task['eval_items']} test questions.")
    say(f"Registering {QUICKSTART}.")
    return registration.register(db, written | {"task": task})

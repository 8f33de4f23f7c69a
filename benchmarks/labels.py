"""Measure how many labelled questions the core needs, and how long one seed of it takes.

    python -m benchmarks.labels FOLDER [--hops 3] [--labels 0 10 50 2000] [--seeds 3] [--questions 1000]

FOLDER is MetaQA's. The figure is the Hits@1 of the core alone on a sample of the test questions. The seconds cover
reading the questions through the frozen model, training and answering, and leave out loading the model and the files.
With 0 labels, one search is trained on generated questions and scored on every number of hops.
"""

import argparse
import os
import statistics
import time
from pathlib import Path

import torch

from graphstore.files.importing import read_graph
from kernel import models
from kernel.engine.encoding import LanguageModel
from kernel.engine.text_encoder import FrozenEncoder
from kernel.evidence.store import EvidenceStore
from kernel.retrievers.retriever import Example
from kernel.retrievers.search.retriever import Search
from kernel.specs.spec import Backbone, Features
from kernel.tasks import task_of
from kernel.training import hardware


def trained(store, train, seed, **options):
    search = Search(store.graph, Search.Options(**options))
    stage = search.stage(store.encoder, [Example(store.query(q), store.true_nodes(q), q.paths) for q in train], seed)
    for _ in stage.run(stage.steps, lambda: False, float("inf")):
        pass
    return search


def hits(store, search, test):
    pairs = zip(search.retrieve_nodes(list(map(store.query, test))), test, strict=True)
    return statistics.fmean(any(node in question.true_nodes for node in each.answers[:1]) for each, question in pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hops", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--labels", type=int, nargs="+", default=[0, 10, 50, 2000])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--questions", type=int, default=1000)
    given = parser.parse_args()
    os.environ["KG_CACHE_GB"] = "0"  # so that the first seed pays for all its reading
    hardware.prepare_process()
    graph = read_graph([given.folder / "kb.txt"]).graph
    model = LanguageModel(models.pin(Backbone(), "backbone"), torch.device("cpu"))
    store, unlabelled = EvidenceStore(graph, FrozenEncoder(model)), []
    for hops in given.hops:
        task = {"kind": "file", "path": str(given.folder / f"{hops}-hop" / "vanilla"), "eval_items": given.questions}
        splits = task_of(task | {"train_items": max(1, *given.labels)}).generate(graph).splits
        if 0 in given.labels and not unlabelled:
            writer = task_of(task | {"train_on": "generated"}).with_embedder(lambda: models.pin(Features(), "features"))
            written = writer.generate(graph).splits["train"]
            unlabelled = [
                trained(store, written, seed, **Search.Options.from_task(writer)) for seed in range(given.seeds)
            ]
        for labels in given.labels:
            scores, ends = [], [time.perf_counter()]
            for seed in range(given.seeds):
                search = trained(store, splits["train"][:labels], seed) if labels else unlabelled[seed]
                scores.append(round(hits(store, search, splits["test"]), 3))
                ends.append(time.perf_counter())
            took = f"; the first seed took {ends[1] - ends[0]:.0f} s" * bool(labels)
            print(f"{hops}-hop, {labels} labels: {scores}{took}", flush=True)


if __name__ == "__main__":
    main()

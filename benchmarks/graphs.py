"""How fast a large graph imports and loads, and how fast retrieval is beside networkx's personalised PageRank.

    python benchmarks/graphs.py [--import-edges 10000000] [--edges 1000000] [--db FILE]
    python benchmarks/graphs.py --planning [--edges 1300000]

The large graphs are seeded, with five edges a node, 50 relations and a few very large hubs. The larger one is only
imported. The canonical graph is built from this machine, or read from --db. Exits with 1 if a target is missed.

--planning times `kg exp new` and `kg exp check` instead, with every default, on a graph of 600 relations and more hubs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean

import networkx as nx
import numpy as np

from graphstore.graph import Graph
from graphstore.linking import Linker
from graphstore.spreading import SpreadingActivation
from graphstore.storage import snapshots
from jobs.database import connect

QUESTIONS = 2000
PAGERANKS = 3
IMPORT_SECONDS, IMPORT_GB, QUESTION_MS, SPEED_UP = 30, 2, 1, 10
LARGER_SECONDS, LARGER_GB = 90, 4
PLANNING_SECONDS = 20


def write_triples(path: Path, edges: int) -> None:
    rng, nodes = np.random.default_rng(0), edges // 5
    drawn = edges + edges // 10
    heads, tails = rng.integers(nodes, size=drawn), (nodes * rng.random(drawn) ** 4).astype(int)
    relations = (50 * rng.random(drawn) ** 2).astype(int)
    write_rows(path, rng.permutation(np.unique(np.stack([heads, relations, tails], axis=1), axis=0))[:edges])


def write_hub_heavy(path: Path, edges: int) -> None:
    """Heads, tails and relations all follow power laws. The largest hub ends a twelfth of 1.3M edges."""
    rng, nodes, drawn = np.random.default_rng(0), edges // 5, edges + edges // 10
    heads = rng.permutation(nodes)[(nodes * rng.random(drawn) ** 2).astype(int)]
    relations, tails = ((count * rng.random(drawn) ** power).astype(int) for count, power in ((600, 3), (nodes, 5)))
    triples = np.unique(np.stack([heads, relations, tails], axis=1)[heads != tails], axis=0)
    write_rows(path, rng.permutation(triples)[:edges])


def write_rows(path: Path, triples: np.ndarray) -> None:
    with path.open("w") as file:
        file.writelines(f"entity_{h}\trelation_{r}\tentity_{t}\n" for h, r, t in zip(*triples.T.tolist(), strict=True))


def kg(*arguments: object) -> tuple[float, float, float]:
    """Run a command, and return its seconds, CPU seconds and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "kg", *map(str, arguments)], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"kg {arguments[0]} {arguments[1]} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def load(db: Path, name: str) -> Graph:
    with connect(db) as store:
        return snapshots.load(store, snapshots.resolve(store, name))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def question_times(graph: Graph, nodes: list[int]) -> list[float]:
    """Time linking and retrieval, in ms. The name is not quoted, so that linking takes its slower way."""
    linker, retriever = Linker(graph), SpreadingActivation(graph)
    linker.link("The first question makes the index of aliases.")
    texts = [f"What does {graph.nodes[node].name} lead to, two steps on?" for node in nodes]
    return [1000 * seconds(lambda text=text: retriever.retrieve(linker.link(text))) for text in texts]


def pagerank_times(graph: Graph, nodes: list[int]) -> list[float]:
    """Time PageRank in ms, with networkx's defaults. Its graph is built beforehand, as our indexes are."""
    peer = nx.empty_graph(len(graph.nodes))
    peer.add_edges_from(graph.triples[:, [0, 2]].tolist())
    return [1000 * seconds(lambda node=node: nx.pagerank(peer, personalization={node: 1})) for node in nodes]


def sample(graph: Graph) -> list[int]:
    return np.random.default_rng(0).integers(len(graph.nodes), size=QUESTIONS).tolist()


def planning(triples: Path, db: Path, edges: int, report: Callable[..., None]) -> None:
    with ProcessPoolExecutor(1) as maker:
        maker.submit(write_hub_heavy, triples, edges).result()
    kg("graph", "import", triples, "--name", "hubs", "--db", db)
    spec = db.with_name("hubs.toml")
    for command in (["new", "hubs", "--graph", "hubs", "--out", spec], ["check", spec]):
        took, cpu, peak = kg("exp", *command, "--db", db)
        report(f"kg exp {command[0]} on {edges:,} edges, hub-heavy", took, "s", PLANNING_SECONDS)
        report("  CPU time", cpu, "s")
        report("  peak memory", peak, "GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--import-edges", type=int, default=10_000_000)
    parser.add_argument("--edges", type=int)
    parser.add_argument("--planning", action="store_true")
    parser.add_argument("--db", type=Path, help="a database that holds the canonical graph")
    arguments = parser.parse_args()
    met = []

    def report(what: str, value: float, unit: str, at_most: float | None = None, at_least: float | None = None) -> None:
        met.append((at_least or value) <= value <= (at_most or value))
        target = f"at most {at_most}" if at_most else f"at least {at_least}" if at_least else ""
        print(f"{what:<52}{value:>10,.2f} {unit:<3} {target}{'' if met[-1] else '  MISSED'}".rstrip(), flush=True)

    with tempfile.TemporaryDirectory() as folder:
        triples, db = Path(folder, "large.tsv"), Path(folder, "graphs.sqlite")
        if arguments.planning:
            planning(triples, db, arguments.edges or 1_300_000, report)
            sys.exit(0 if all(met) else 1)
        for edges, into, most_seconds, most_gb in (
            (arguments.import_edges, Path(folder, "larger.sqlite"), LARGER_SECONDS, LARGER_GB),
            (arguments.edges or 1_000_000, db, IMPORT_SECONDS, IMPORT_GB),
        ):
            # A child's peak memory starts from its parent's, so the file is made by another process.
            with ProcessPoolExecutor(1) as maker:
                maker.submit(write_triples, triples, edges).result()
            took, cpu, peak = kg("graph", "import", triples, "--name", "large", "--db", into)
            report(f"import {edges:,} edges", took, "s", most_seconds)
            report("  CPU time", cpu, "s")
            report("  peak memory", peak, "GB", most_gb)
        start = time.perf_counter()
        large = load(db, "large")
        report("load it", time.perf_counter() - start, "s")
        report("index it for retrieval", seconds(lambda: SpreadingActivation(large)), "s")
        ours = question_times(large, sample(large))
        theirs = mean(pagerank_times(large, sample(large)[:PAGERANKS]))
        report("a question on it, mean", mean(ours), "ms")
        report("  99th percentile", np.percentile(ours, 99), "ms")
        report(f"networkx {nx.__version__} personalised PageRank, mean of {PAGERANKS}", theirs, "ms")
        report("  speed-up", theirs / mean(ours), "×", at_least=SPEED_UP)

        if not arguments.db:
            kg("graph", "build", "--db", db)
        canonical = load(arguments.db or db, snapshots.CANONICAL)
        times = question_times(canonical, sample(canonical))
        report(f"a question on canonical ({len(canonical.edges):,} edges), mean", mean(times), "ms", QUESTION_MS)
        report("  99th percentile", np.percentile(times, 99), "ms")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()

"""Times `kg graph build` and each `kg graph add`, as a user runs them, and counts what the graph then holds.

python benchmarks/canonical.py [--root DIR] [--data DIR]
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from graphstore.builders.public import READERS
from graphstore.graph import Graph
from graphstore.records import AGAINST, COGNITION, DEBATED
from graphstore.storage import snapshots
from jobs.database import connect

MOST_SECONDS = 30
FEWEST_DEBATES = 254  # the original study's


def counts(graph: Graph) -> dict[str, int]:
    debated = [node for node in graph.nodes if node.status == DEBATED and node.kind != "lens"]
    return {
        "nodes": len(graph.nodes),
        "cognition": sum(node.half == COGNITION for node in graph.nodes),
        "edges": len(graph.edges),
        "relations": len(graph.relations),
        "sources": len(graph.sources),
        "clusters": len({node.cluster for node in graph.nodes}),
        "debated": len(debated),
        "with evidence against": sum(any(side.stance == AGAINST for side in node.sides) for node in debated),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", default="/", help="the file system to map")
    parser.add_argument("--data", help="a folder with one folder per public set; without it they are downloaded")
    arguments = parser.parse_args()
    origin = ["--from", arguments.data] if arguments.data else []
    met = True
    with TemporaryDirectory() as folder:
        path = Path(folder) / "experiments.sqlite"
        for step in (["build", "--root", arguments.root], *(["add", name, *origin] for name in READERS)):
            start = time.perf_counter()
            ran = subprocess.run(
                [sys.executable, "-m", "kg", "graph", *step, "--json", "--db", path], capture_output=True, check=False
            )
            seconds = time.perf_counter() - start
            if ran.returncode:
                sys.exit(ran.stderr.decode())
            built = json.loads(ran.stdout)
            with connect(path) as db:
                held = counts(snapshots.load(db, built["hash"]))
            passed = sum(check["passed"] for check in built["validations"])
            print(f"{step[1] if step[0] == 'add' else 'build':16}{seconds:5.1f} s  {passed} of 9  {held}")
            met &= seconds <= MOST_SECONDS
    met &= held["debated"] >= FEWEST_DEBATES
    print(f"At most {MOST_SECONDS} s a step and at least {FEWEST_DEBATES} debated claims: {'met' if met else 'MISSED'}")
    sys.exit(not met)


if __name__ == "__main__":
    main()

"""The `kg` command, and the same work from Python.

with kg.Workbench("experiments.sqlite") as bench:
    bench.wait(bench.submit("my-spec.toml").id)
    print(bench.show("my-experiment")["hypotheses"])
"""

from graphstore.errors import InputError
from kg.workbench import Workbench

__all__ = ["InputError", "Workbench"]

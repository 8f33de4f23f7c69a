"""The `kg` command, and the same work from Python.

with kg.Workbench("experiments.sqlite") as bench:
    bench.wait(bench.submit("my-spec.toml").id)
    print(bench.show("my-experiment")["hypotheses"])
"""

TYPE_CHECKING = False  # Importing it from typing would take longer than all else before the command can catch Ctrl-C.
if TYPE_CHECKING:
    from graphstore.errors import InputError
    from kernel.consent import ConsentError
    from kg.workbench import Workbench, attach

__all__ = ["ConsentError", "InputError", "Workbench", "attach"]


def __getattr__(name: str) -> object:
    """Import the Python API on first use, since the command also passes through this file."""
    if name not in __all__:
        raise AttributeError(f"module 'kg' has no attribute {name!r}")
    from kg import workbench

    return getattr(workbench, name)

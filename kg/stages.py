"""Showing on a terminal which stage a slow command has reached. A pipe or a log gets nothing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def shown() -> Iterator[Callable[[str], None]]:
    """Yield a function that takes each stage's name. Nothing is drawn before the first, so a prompt may come then."""
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    line = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4)
    task = line.add_task("", total=None)

    def begin(stage: str) -> None:
        line.update(task, description=stage, refresh=True)
        line.start()

    try:
        yield begin
    finally:
        line.stop()

"""This module reads a graph that is already in Python: a networkx graph, or a data frame of edges or of nodes."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from graphstore.errors import InputError
from graphstore.files import networks
from graphstore.files.assembly import Assembly
from graphstore.files.lists import BATCH, read_table
from graphstore.files.sizes import check_rows
from graphstore.files.tables import Row, Table


def add_object(given: Any, ordinal: str, assembly: Assembly) -> None:
    """`ordinal` tells several objects apart in messages."""
    import narwhals
    import networkx as nx

    if isinstance(given, nx.Graph):
        check_rows(given.number_of_edges(), name := f"networkx graph{ordinal}")
        networks.add_network(name, networks.from_networkx(given), assembly)
        return
    try:
        frame = narwhals.from_native(given, eager_only=True)
    except (TypeError, narwhals.exceptions.NarwhalsError) as error:
        raise InputError(
            f"Cannot import a {type(given).__name__}. Give a path, a networkx graph, or a pandas, Polars or Arrow "
            "data frame whose columns have distinct names."
        ) from error
    if any(getattr(narwhals.maybe_get_index(frame), "names", ())):  # A named pandas index is a column too.
        frame = narwhals.from_native(given.reset_index(), eager_only=True)
    check_rows(len(frame), name := f"data frame{ordinal}")

    def rows() -> Iterator[Row]:
        numbers = count()
        for start in range(0, len(frame), BATCH):
            columns = [
                [None if gap else cell for cell, gap in zip(column.to_list(), column.is_null().to_list(), strict=True)]
                for column in frame[start : start + BATCH].iter_columns()
            ]
            yield from ((next(numbers), cells) for cells in zip(*columns, strict=True))

    read_table(Table(name, rows, [str(column) for column in frame.columns]), assembly)

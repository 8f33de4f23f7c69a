"""This module finds a table's header, or says what its columns are when it has none.

It stops where a table reads in two ways.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from graphstore.errors import InputError
from graphstore.files import columns, layouts
from graphstore.files.delimited import SAMPLE, TITLE_ROWS
from graphstore.files.options import Options
from graphstore.files.tables import Table, text

ENOUGH = 10  # With this many rows, their pattern counts as evidence.
PLAIN = {2: ["head", "tail"], 3: ["head", "relation", "tail"]}
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)*|\.\d+)(e[-+]?\d+)?%?", re.IGNORECASE)

TextRow = tuple[int, list[str]]


class Header(NamedTuple):
    names: list[str]  # One that is "" or "-" marks a column to leave out.
    start: int  # This is the number of the first row of data.
    written: Sequence[str] = ()  # These are the header's cells in the file, if it has any.
    title: int = 0  # This many rows stand above the table.


def sample(table: Table) -> list[TextRow]:
    return [(number, [*map(text, cells)]) for number, cells in islice(table.rows(), SAMPLE)]


def find_header(table: Table, rows: list[TextRow], options: Options, alone: bool) -> Header:
    """`rows` are the table's first. Unless it is `alone`, a table of nodes keeps its header against options.columns."""
    if table.columns is not None:
        header = Header([], 0, table.columns)
    else:
        first, known = _top(rows, options.header is not False)
        number, cells = rows[first]
        has_header = known or bool(options.header)
        header = Header([], number + has_header, cells if has_header else (), first)
    written = list(header.written)
    found = columns.plan(written)
    if options.columns and (not found or found.edges or alone):
        return header._replace(names=list(options.columns))
    if found:
        return header._replace(names=written if options.relation_from else _with_a_middle(written, found))
    return header._replace(names=_by_position(table, [row for row in rows if row[0] >= header.start], header, options))


def lists_edges(table: Table) -> bool:
    """Tell whether a table has the header of a table of edges."""
    rows = sample(table)
    return bool(rows) and columns.gives_edges(table.columns or rows[_top(rows, True)[0]][1])


def below_a_count(table: Table, names: list[str]) -> Header:
    """Return the header for a table that has no column names, and may start with its number of rows."""
    first = sample(table)[:1]
    return Header(names, first[0][0] + 1, (), 1) if first and len(first[0][1]) == 1 else Header(names, 0)


def _top(rows: list[TextRow], may_have_header: bool) -> tuple[int, bool]:
    """Return which row starts the table, below any title, and whether that row is a known header."""
    filled = [sum(map(bool, cells)) for _, cells in rows]
    for i, (_, cells) in enumerate(rows[: TITLE_ROWS * may_have_header]):
        widest = all(count < filled[i] for count in filled[:i])
        if widest and columns.is_header(cells) and not _is_data(cells, [row for _, row in rows[i + 1 :]]):
            return i, True
    if may_have_header and _is_numbering(rows[0][1], rows[1:]):
        return 0, True
    return next((i for i, count in enumerate(filled) if count > 1), 0), False


def _is_numbering(cells: list[str], below: list[TextRow]) -> bool:
    """pandas calls unnamed columns 0, 1 and 2. Above rows of words, that is no edge."""
    return cells == [*map(str, range(len(cells)))] and bool(below) and not any(row[0].isdecimal() for _, row in below)


def _is_data(cells: list[str], below: list[list[str]]) -> bool:
    """Tell "source feeds target" above "river feeds sea", or "node1 node2" above "node2 node3", from a header."""
    below = [row for row in below if row != cells and len(row) > 1]
    if (stem := cells[0].rstrip("0123456789")) != cells[0] and below:
        return all(row[0].rstrip("0123456789") == stem for row in below)
    found = columns.plan(cells)
    if len(cells) < 2 or not cells[1] or (found and found.edges and found.edges[0].tail.key == [1]):
        return False
    return any(cells[1] == row[1] for row in below)


def _with_a_middle(names: list[str], found: columns.Plan) -> list[str]:
    """In a header such as from,does,to, the one column between the ends is the relation."""
    if len(found.edges) == 1 and not (edges := found.edges[0]).roles and len(edges.others) == 1:
        [middle] = edges.others
        if edges.head.key[0] < middle < edges.tail.key[0] and layouts.plain(names[middle]) not in ("weight", "score"):
            return [*names[:middle], "relation", *names[middle + 1 :]]
    return names


def _by_position(table: Table, rows: list[TextRow], header: Header, options: Options) -> list[str]:
    if not rows:
        raise InputError(f"{table.name} has no rows below its header.")
    number, cells = rows[0]
    for pattern, names in layouts.HEADERLESS.items():
        if pattern.match("\t".join(cells)):
            return list(names)
    used = sorted({i for _, row in rows for i, cell in enumerate(row) if cell})
    widths = [sum(map(bool, row)) for _, row in rows]
    width = max(sorted(set(widths), reverse=True), key=widths.count)
    if width not in PLAIN:
        raise InputError(
            f"{table.name if header.written else table.where(number)}: cannot tell what the columns of "
            f"{shown(header.written or cells)} mean. Name them in order, as in "
            f"{options.spell('columns', 'head,relation,tail,confidence')}, with - for one to leave out."
        )
    roles = dict(zip(used, PLAIN[width], strict=False))
    if width == 3:
        thirds = (text(row[used[2]]) for number, row in table.rows() if number >= header.start and len(row) > used[2])
        _check_order(table, [[cell for cell in row if cell] for _, row in rows], thirds, options)
    return [roles.get(i, "") for i in range(max(roles) + 1)]


def _check_order(table: Table, rows: list[list[str]], thirds: Iterable[str], options: Options) -> None:
    """Stop unless three unnamed columns look like head, relation and tail. `thirds` is the whole third column."""
    rows = [row for row in rows if len(row) == 3]
    first, middle, last = map(set, zip(*rows, strict=True))
    like_heads = 2 * len(first & middle) > min(len(first), len(middle)) and not last & (first | middle)
    too_varied = len(middle) > max(len(rows) / 2, 3 * len(last), 2 * ENOUGH)
    # Numbers in the third column are weights, or else ids, if the heads are numbers too and the relations are few.
    numbered = all(map(str.isdecimal, first | last))
    worded = not any(map(NUMBER.fullmatch, middle))
    ids = numbered and (worded or (len(rows) >= ENOUGH and 2 * len(middle) <= len(last)))
    one_property = len(middle) == 1 and worded and min(middle).islower()  # This is a table such as "Orla age 34".
    if like_heads or too_varied or (not ids and not one_property and all(map(NUMBER.fullmatch, thirds))):
        spelt = options.spell("columns", "head,tail,weight")
        raise InputError(
            f"{table.name}: the second column looks like nodes, not relations, as in {shown(rows[0])}. Name the "
            f"columns in order: {spelt}, or head,tail,relation, or head,relation,tail."
        )


def check_first_row(table: Table, rows: list[TextRow], options: Options) -> str | None:
    """A header that we do not know would pass for an edge that shares no cell with any other. Return a note on it."""
    (number, cells), *below = rows
    words = set(filter(None, cells))
    if not below or any(not words.isdisjoint(map(text, row)) for other, row in table.rows() if other > number):
        return None
    header, no_header = options.spell("header", True), options.spell("header", False)
    if columns.has_column_word(cells):
        raise InputError(
            f"{table.where(number)}: {shown(cells)} could be a header or an edge. Give {header} or {no_header}."
        )
    return f"{table.where(number)} was read as an edge. If it is a header, give {header}."


def shown(cells: Sequence[object]) -> str:
    return repr([text(cell)[:40] for cell in cells[:8]])

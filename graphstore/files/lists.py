"""Tables of edges and of nodes: plain triples, and the CSVs of Gephi, Neo4j and Gremlin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from graphstore.errors import InputError
from graphstore.files import fields
from graphstore.files.assembly import Assembly, Said
from graphstore.files.delimited import SAMPLE, Delimited
from graphstore.files.options import Options
from graphstore.records import Frozen

TITLE_ROWS = 20  # the most that may stand above a header
ENOUGH = 10  # rows, before their pattern counts as evidence
PLAIN = {2: ["head", "tail"], 3: ["head", "relation", "tail"]}
RELATION_WORDS = ("relation", "relationship", "predicate")
REMEMBERED = 100_000  # distinct combinations of relation, confidence and the like
REPORT_EVERY = 50_000  # lines


Row = tuple[int, list[str]]


class Table(Delimited):
    def __init__(self, path: Path, options: Options, header: "Table | None" = None) -> None:
        super().__init__(path, replace(options, delimiter=header.delimiter) if header else options, lambda cells: False)
        self.sample = list(islice(self.rows(), SAMPLE))


class Layout(NamedTuple):
    names: list[str]  # of the columns; "" for one to ignore
    start: int  # the first line of data
    guessed: bool = False  # the file has no header that we know, and the user has not said


def header_names(cells: list[str]) -> list[str] | None:
    """The row as column names, if it is the header of an edge or node table."""
    plain = [fields.plain(cell) for cell in cells if cell]
    if " ".join(plain) in ("h r t", "h t r", "s p o"):
        return [dict(zip("hrtspo", PLAIN[3] * 2, strict=True)).get(fields.plain(cell), "") for cell in cells]
    ends = _ends(cells)
    if len(plain) == 3:
        first, middle, last = (i for i, cell in enumerate(cells) if cell)
        between = ends == (first, last) and not fields.candidates([cells[middle]], fields.EDGE_ROLES)
        if between or (not ends and plain[1] in RELATION_WORDS):
            return [dict(zip((first, middle, last), PLAIN[3], strict=True)).get(i, "") for i in range(len(cells))]
    return cells if ends or _lists_nodes(cells) else None


def _ends(names: list[str]) -> tuple[int, int] | None:
    """The columns of an edge's head and tail. A node may have a "start" and an "end" too."""
    plain, found = set(map(fields.plain, names)), fields.candidates(names, fields.ENDS)
    if len(found) < 2 or ":id" in plain or ("~id" in plain and "~from" not in plain):
        return None
    return found["head"][0], found["tail"][0]


def _lists_nodes(names: list[str]) -> bool:
    plain = [fields.plain(name) for name in names if name]
    if ":id" in plain or "~id" in plain:
        return True
    described = len(fields.candidates(names, fields.NODE_ROLES)) > (plain[0] == "name")
    return ("id" in plain and described) or plain[0] == "id" or (described and plain[0] in fields.NODE_ID["id"].split())


def _layout(table: Table, assembly: Assembly) -> Layout:
    options, sample = assembly.options, table.sample
    if not sample:
        raise InputError(f"{table.path} has no rows.")
    filled = [sum(map(bool, cells)) for _, cells in sample]
    first = next((i for i, count in enumerate(filled) if count > 1), 0)
    names = None
    if options.header is not False:
        for i, (_, cells) in enumerate(sample[:TITLE_ROWS]):
            narrower = all(count < filled[i] for count in filled[:i])
            found = header_names(cells) if narrower else None
            if found and ((found == cells and _ends(cells)) or not _recurs(cells, sample[i + 1 :])):
                first, names = i, found
                break
    if first:
        assembly.notes.append(f"{table.path.name}: the lines above line {sample[first][0]} were taken for a title.")
    has_header = bool(names or options.header)
    if options.columns and (not names or _ends(names) or assembly.alone):  # a table of nodes keeps its own
        names = ["" if name == "-" else name for name in options.columns]
    elif not names:
        used = sorted({i for _, cells in sample[first:] for i, cell in enumerate(cells) if cell})
        widths = filled[first:]
        width = max(sorted(set(widths), reverse=True), key=widths.count)
        if width not in PLAIN:
            raise InputError(
                f"{table.path}, line {sample[first][0]}: cannot tell what the columns of {_shown(sample[first][1])} "
                "mean. Name them in order, as in --columns head,relation,tail,confidence, or give --delimiter."
            )
        roles = dict(zip(used, PLAIN[width], strict=False))
        names = [roles.get(i, "") for i in range(max(roles) + 1)]
        _check_order(table, [[cell for cell in cells if cell] for _, cells in sample[first + has_header :]])
    return Layout(names, sample[first][0] + has_header, not has_header and options.header is None)


def _recurs(cells: list[str], below: list[Row]) -> bool:
    """Whether a would-be header is data: "source feeds target" above "river feeds sea"."""
    return any(row != cells and a == b != "" for _, row in below for a, b in zip(cells[1:2], row[1:2], strict=False))


def _check_order(table: Table, rows: list[list[str]]) -> None:
    rows = [row for row in rows if len(row) == 3]
    if len(rows) >= ENOUGH:
        first, middle, last = map(set, zip(*rows, strict=True))
        like_heads = 2 * len(first & middle) > min(len(first), len(middle)) and not last & (first | middle)
        if like_heads or len(middle) > max(len(rows) / 2, 3 * len(last), 2 * ENOUGH):
            raise InputError(
                f"{table.path}: the second column looks like nodes, not relations. Name the columns in order, "
                "as in --columns head,tail,relation, or head,tail,weight, or head,relation,tail."
            )


def _shown(cells: Sequence[str]) -> str:
    return repr([cell[:40] for cell in cells[:8]])


def read_table(table: Table, assembly: Assembly, lines: int, split: str = "", header: Table | None = None) -> None:
    layout = Layout(header.sample[0][1], 0) if header and header.sample else _layout(table, assembly)
    names = ["" if fields.plain(name) == ":ignore" else name for name in layout.names]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{table.path} has two columns named {twice[0]!r}. Rename one, or give --columns.")
    rows = _data(table, layout, assembly, lines)
    if ends := _ends(names):
        _read_edges(table, assembly, names, rows, ends, split)
        if layout.guessed and split in ("", "train"):  # a held-out split is too sparse to judge
            _check_first_row(table, layout, assembly)
    elif ids := fields.candidates(names, fields.NODE_ID):
        _read_nodes(table, assembly, names, rows, ids["id"][0])
    else:
        raise InputError(f"{table.path}: the columns {_shown(names)} lack a head and a tail. Name them with --columns.")


def _data(table: Table, layout: Layout, assembly: Assembly, lines: int) -> Iterator[Row]:
    """Rows as wide as the header. A header that repeats, as in files joined with cat, is left out."""
    width, report = len(layout.names), REPORT_EVERY
    header = next((cells for line, cells in table.sample if line == layout.start - 1 and header_names(cells)), None)
    for line, cells in dropwhile(lambda row: row[0] < layout.start, table.rows()):
        if len(cells) > width:
            raise InputError(
                f"{table.path}, line {line}: {_shown(cells)} has {len(cells)} cells, not {width}. "
                "Quote a label that holds the delimiter, or name every column with --columns."
            )
        if line > report:
            report += REPORT_EVERY
            assembly.progress(table.path.name, line, lines)
        if cells != header:
            yield line, cells if len(cells) == width else cells + [""] * (width - len(cells))


def _read_nodes(table: Table, assembly: Assembly, names: list[str], rows: Iterator[Row], key: int) -> None:
    space, others = fields.id_space(names[key]), [i for i, name in enumerate(names) if name and i != key]
    for line, cells in rows:
        if not cells[key]:
            raise InputError(f"{table.path}, line {line}: {_shown(cells)} has no id. Add one, or remove the row.")
        assembly.node(space + cells[key], {names[i]: cells[i] for i in others}, unnamed=cells[key])


def _read_edges(
    table: Table, assembly: Assembly, names: list[str], rows: Iterator[Row], ends: tuple[int, int], split: str
) -> None:
    roles = fields.candidates(names, fields.EDGE_ROLES)
    ids = roles.get("id", [])[:1]
    others = [i for i, name in enumerate(names) if name and i not in (*ends, *ids)]
    # Columns with a role hold few distinct values, so each combination is read once. A weight may never repeat.
    meaningful = [others[i] for i in assembly.with_roles(tuple(names[i] for i in others))]
    meaningful_names = tuple(names[i] for i in meaningful)
    plain = sorted((fields.bare(names[i]), i) for i in others if i not in meaningful)
    head, tail = ends
    head_space, tail_space = (fields.id_space(names[end]) for end in ends)
    # Gephi leaves labels empty, but a triple without its relation is a mistake.
    needed = next((i for i in others if fields.plain(names[i]) in (*RELATION_WORDS, ":type")), head)
    readings: dict[tuple[str, ...], Said] = {}
    for line, cells in rows:
        if not (cells[head] and cells[tail] and cells[needed]):
            missing = next(names[i] for i in (head, needed, tail) if not cells[i])
            raise InputError(f"{table.path}, line {line}: {_shown(cells)} has no {missing}. Mend or remove the row.")
        rest = tuple([cells[i] for i in meaningful])
        if (said := readings.get(rest)) is None:
            try:
                said = assembly.said(meaningful_names, rest, split)
            except ValueError as error:
                raise InputError(f"{table.path}, line {line}: {error}.") from error
            if len(readings) < REMEMBERED:
                readings[rest] = said
        if plain and (attributes := Frozen([(name, cells[i]) for name, i in plain if cells[i]])):
            said = said.with_attributes(attributes)
        assembly.add(head_space + cells[head], said, tail_space + cells[tail], bool(ids))


def _check_first_row(table: Table, layout: Layout, assembly: Assembly) -> None:
    """A header that we do not know would pass for an edge: one that shares no cell with any other."""
    (line, cells), *below = (row for row in table.sample if row[0] >= layout.start)
    words = set(filter(None, cells))
    if not below or any(not words.isdisjoint(row) for number, row in table.rows() if number > line):
        return
    relations = len({edge[1] for edge in assembly.builder.edges})
    suspect = "relation" in layout.names and assembly.edges_read >= max(ENOUGH, 3 * relations)
    if suspect or fields.candidates(cells, fields.ENDS | {"relation": fields.EDGE_ROLES["relation"]}):
        raise InputError(
            f"{table.path}, line {line}: {_shown(cells)} could be a header or an edge. Pass --header or --no-header."
        )
    assembly.notes.append(f"{table.path.name}: line {line} was read as an edge. If it is a header, pass --header.")

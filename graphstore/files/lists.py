"""This module reads a table of edges, of nodes or of both into the assembly, and reports what it made of each column.

Rows are read in batches, a column at a time. Python code runs once for each distinct node and statement, and not once
for each row, which is what lets ten million rows through.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import compress, dropwhile, islice, zip_longest
from typing import Any, NamedTuple

from graphstore.errors import InputError
from graphstore.files import cells, columns, headers, layouts
from graphstore.files.assembly import UNNAMED, Assembly
from graphstore.files.columns import EdgeColumns, NodeColumns, Roles
from graphstore.files.headers import Header, TextRow, shown
from graphstore.files.tables import Table, text
from graphstore.records import Claim

BATCH = 1_000  # A larger batch falls out of the processor's cache, and takes half as long again.
REMEMBERED = 2**17  # This many combinations of relation, confidence and the like are read only once.


class Batch(NamedTuple):
    numbers: Sequence[int]
    rows: Sequence[Sequence[Any]]

    def only(self, wanted: Sequence[object]) -> Batch:
        return Batch(list(compress(self.numbers, wanted)), list(compress(self.rows, wanted)))


def read_table(
    table: Table, assembly: Assembly, *, split: str = "", header: Header | None = None, parallel: bool = False
) -> None:
    """With `parallel`, each row is an edge of its own, even if it repeats another."""
    if not (sample := headers.sample(table)):
        if assembly.alone and table.columns is None:
            raise InputError(f"{table.name} has no rows.")
        if not parallel:
            assembly.notes.append(f"{table.name} has no rows.")
        return
    options = assembly.options
    found = header or headers.find_header(table, sample, options, assembly.alone)
    sample = [row for row in sample if row[0] >= found.start]
    reader = _Reader(table, found, sample, assembly, split, parallel)
    reader.read()
    guessed = not (header or found.written or options.columns) and options.header is None
    # A held-out split is too sparse to judge.
    if guessed and split in ("", "train") and (note := headers.check_first_row(table, sample, options)):
        assembly.notes.append(note)
    reader.report()


class _Reader:
    def __init__(
        self, table: Table, header: Header, sample: list[TextRow], assembly: Assembly, split: str, parallel: bool
    ) -> None:
        self.table, self.header, self.sample, self.assembly = table, header, sample, assembly
        self.split, self.parallel = split, parallel
        self.names = header.names
        if not (plan := columns.plan(self.names)):
            option = assembly.options.spell("columns", "head,relation,tail")
            raise InputError(f"{table.name}: the columns {shown(self.names)} lack a head and a tail. Give {option}.")
        self.layout, self.nodes, self.edges = plan
        twice = [name for name in self.names if name not in ("", "-") and self.names.count(name) > 1]
        if twice and not self.layout.mixed and not (self.edges and self._are_the_ends(twice)):
            raise InputError(f"{table.name} has two columns named {twice[0]!r}. Rename one of them.")
        assembly.column_names.update(map(layouts.bare, self.names))
        self.uses: dict[int, str] = {}
        self.skipped: dict[str, list[int]] = {}  # These are the numbers of the unused rows, by the reason.
        self.described: dict[str, tuple[str, str]] = {}  # These are the name and kind that each edge end first had.

    def _are_the_ends(self, names: list[str]) -> bool:
        return names == [self.names[end.key[0]] for end in self.edges[0][:2]]

    def read(self) -> None:
        add_nodes = self._node_reader(self.nodes) if self.nodes else None
        add_edges = [self._edge_reader(each) for each in self.edges]
        for batch in self._batches():
            if add_nodes and self.edges:
                ends = self._columns(batch, [*self.edges[0].head.key, *self.edges[0].tail.key])
                are_edges = [any(row) for row in zip(*ends, strict=True)]
                add_nodes(batch.only([not each for each in are_edges]))
                batch = batch.only(are_edges)
            elif add_nodes:
                add_nodes(batch)
            for add in add_edges:
                add(batch)

    def _batches(self) -> Iterator[Batch]:
        """Yield the rows of data. A header that repeats, as in files joined with cat, is left out."""
        width, written = len(self.names), list(self.header.written)
        rows = dropwhile(lambda row: row[0] < self.header.start, self.table.rows())
        while pairs := list(islice(rows, BATCH)):
            batch = Batch(*zip(*pairs, strict=True))
            if max(map(len, batch.rows)) > width:
                number, row = next(pair for pair in pairs if len(pair[1]) > width)
                option = self.assembly.options.spell("columns", "head,relation,tail,-")
                raise InputError(
                    f"{self.table.where(number)}: {shown(row)} has {len(row)} cells, not {width}. Quote a label that "
                    f"holds the delimiter, or name every column, as in {option}."
                )
            if written and written in batch.rows:
                batch = self._skipping(batch, [row != written for row in batch.rows], "repeat the header")
            yield batch
            self.assembly.advance(len(pairs))

    def _skipping(self, batch: Batch, wanted: Sequence[object], why: str) -> Batch:
        self.skipped.setdefault(why, []).extend(batch.only([not each for each in wanted]).numbers)
        return batch.only(wanted)

    def _columns(self, batch: Batch, positions: Sequence[int]) -> list[Sequence[str]]:
        found = list(zip_longest(*batch.rows, fillvalue=""))
        chosen = [found[i] if i < len(found) else [""] * len(batch.rows) for i in positions]
        return chosen if self.table.holds_text else [[*map(text, column)] for column in chosen]

    def _complete(self, batch: Batch, keys: Sequence[int], positions: Sequence[int]) -> tuple[Batch, list[Any]]:
        """Return the rows that have all `keys`, with those columns and then the ones at `positions`."""
        found = self._columns(batch, [*keys, *positions])
        for key, column in zip(keys, found, strict=False):
            if not all(column):
                name, at = self.names[key].lstrip("~"), column.index("")
                if self.layout.gaps:
                    return self._complete(self._skipping(batch, column, f"have no {name}"), keys, positions)
                raise InputError(
                    f"{self.table.where(batch.numbers[at])}: {shown(batch.rows[at])} has no {name}. "
                    "Fill it in, or remove the row."
                )
        return batch, found

    def _chosen(self, roles: Roles, others: list[int], role: str, name: str | None) -> Roles:
        """Give a role to the column that the user names."""
        return roles | {role: [i for i in others if layouts.bare(self.names[i]) == name]} if name else roles

    def _with_labels_judged(self, node: NodeColumns) -> NodeColumns:
        """A "label" is a name to Gephi, but a kind to Neo4j. Few distinct values mean that it is a kind."""
        for i in node.roles.get("name", ()):
            pairs = [(row[node.key[0]], row[i]) for _, row in self.sample if len(row) > max(i, *node.key) and row[i]]
            keys, labels = ({pair[side] for pair in pairs} for side in (0, 1))
            if layouts.plain(self.names[i]).endswith("label") and len(keys) >= max(6, 3 * len(labels)):
                names = [other for other in node.roles["name"] if other != i]
                return node._replace(roles=node.roles | {"name": names, "kind": [*node.roles.get("kind", ()), i]})
        return node

    def _node_reader(self, node: NodeColumns) -> Callable[[Batch], None]:
        node = self._with_labels_judged(node)
        roles = self._chosen(node.roles, node.others, "name", self.assembly.options.name_from)
        space, parts = layouts.id_space(self.names[node.key[0]]), len(node.key)

        def add(batch: Batch) -> None:
            for row in zip(*self._complete(batch, node.key, node.others)[1], strict=True):
                key = "".join(row[:parts])
                name = cells.unquoted(key) if self.layout.quoted else key
                filled = cells.Cells(roles, node.others, row[parts:], self.uses)
                self.assembly.list_node(space + key, filled.peek("name"), self.table.name)
                cells.add_node(self.assembly, space + key, filled, self.names, name * (name != space + key), "node")

        self.uses |= dict.fromkeys(node.key, "node id")
        return add

    def _end_reader(self, end: NodeColumns, what: str) -> Callable[..., Sequence[str]]:
        """Return a function from an end's columns to its nodes' keys."""
        end = self._with_labels_judged(end)
        space = layouts.id_space(self.names[end.key[0]])
        self.uses[end.key[0]] = what
        if not end.others:
            return lambda keys: [space + key for key in keys] if space else keys

        def described(key: str, *values: str) -> str:
            filled = cells.Cells(end.roles, end.others, values, self.uses)
            name, kind = filled.peek("name"), filled.peek("kind")
            first_name, first_kind = self.described.setdefault(key, (name, kind))
            if name != first_name and kind != first_kind:  # Each kind of node is numbered on its own.
                key = f"{kind}:{key}"
            cells.add_node(self.assembly, space + key, filled, self.names, "", what)
            return space + key

        seen: dict[str, str] = {}  # One text is looked up faster than a tuple of them, and takes less memory.
        return lambda *found: [
            seen.get(joined := "\0".join(row)) or seen.setdefault(joined, described(*row))
            for row in zip(*found, strict=True)
        ]

    def _edge_reader(self, edges: EdgeColumns) -> Callable[[Batch], None]:
        assembly, names = self.assembly, self.names
        roles = self._chosen(edges.roles, edges.others, "relation", assembly.options.relation_from)
        ids = [i for i in roles.get("id", ())[:1] if i not in roles.get("relation", ())]
        self.uses |= {i: "edge id" for i in ids if not self.layout.mixed}
        # Columns with a role hold few distinct values, so each combination is read once. A weight may never repeat.
        with_roles = sorted({i for role, found in roles.items() if role != "id" for i in found})
        plain = [i for i in edges.others if i not in (*with_roles, *ids)]
        plain_names = [layouts.bare(names[i]) for i in plain]
        needs_relation = edges.needs_relation and not self.parallel and not assembly.options.relation_from
        edges = edges._replace(needs_relation=needs_relation)

        @lru_cache(REMEMBERED)
        def meaning(*values: str) -> tuple[str, Claim]:
            return cells.said(assembly, edges, cells.Cells(roles, with_roles, values, self.uses), names, self.split)

        @lru_cache(REMEMBERED)
        def statement(*values: str) -> int:
            relation, claim = meaning(*values[: len(with_roles)])
            if plain:
                pairs = [*claim.attributes.items(), *zip(plain_names, values[len(with_roles) :], strict=True)]
                claim = Claim._make((*claim[:-1], cells.attributes(pairs)))
            return assembly.edges.statement(relation or UNNAMED, claim)

        head, tail = self._end_reader(edges.head, "head"), self._end_reader(edges.tail, "tail")
        of_tail = 2 + len(edges.head.others)
        of_edge = of_tail + len(edges.tail.others)
        positions = [*edges.head.others, *edges.tail.others, *with_roles, *plain]

        def add(batch: Batch) -> None:
            batch, found = self._complete(batch, [*edges.head.key, *edges.tail.key], positions)
            for i, column in zip(plain, found[of_edge + len(with_roles) :], strict=True):
                if any(column):
                    self.uses.setdefault(i, cells.ATTRIBUTE)
            heads, tails = head(found[0], *found[2:of_tail]), tail(found[1], *found[of_tail:of_edge])
            statements = self._numbered(batch, statement, found[of_edge:])
            assembly.edges.add(heads, statements, tails, parallel=self.parallel or bool(ids) or self.layout.mixed)

        return add

    def _numbered(self, batch: Batch, number: Callable[..., int], found: list[Sequence[str]]) -> list[int]:
        done: list[int] = []
        try:
            done.extend(map(number, *found, strict=True) if found else [number()] * len(batch.rows))
        except ValueError as error:
            at = len(done)
            raise InputError(f"{self.table.where(batch.numbers[at])}: {shown(batch.rows[at])} {error}.") from error
        return done

    def report(self) -> None:
        table, notes, written = self.table, self.assembly.notes, self.header.written
        width = max(len(self.names), len(written))
        called = [
            written[i].lstrip("~") if i < len(written) and written[i] else f"column {i + 1}" for i in range(width)
        ]
        self.assembly.columns[table.name] = {called[i]: use for i, use in sorted(self.uses.items())}
        filled = {i for _, row in self.sample for i, cell in enumerate(row) if cell}
        if unused := [name for i, name in enumerate(called) if i not in self.uses and (i in filled or name in written)]:
            notes.append(f"{table.name}: these columns were not used: {', '.join(unused)}.")
        titles = [number for number, _ in islice(table.rows(), self.header.title)]
        skipped = {"stand above the table": titles, "are comments": sorted(table.comments)} | self.skipped
        for why, numbers in skipped.items():
            if numbers:
                more = f" and {len(numbers) - 5:,} more" * (len(numbers) > 5)
                listing = ", ".join(map(str, numbers[:5])) + more
                notes.append(f"{table.name}: these {table.unit}s {why}, and were not used: {listing}.")

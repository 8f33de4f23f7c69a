"""Reads the rows of any table file: delimited text, Parquet, a workbook, a JSON array or JSON Lines."""

import datetime
import io
import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, islice, zip_longest
from pathlib import Path
from typing import Any

from graphstore.errors import InputError, suggestion
from graphstore.files.archives import unpacked
from graphstore.files.delimited import TITLE_ROWS, Delimited
from graphstore.files.jsontext import is_json_lines, json_document, json_lines
from graphstore.files.options import Dialect
from graphstore.files.text import format_of, read_bytes, uncompressed

Row = tuple[int, Sequence[Any]]  # A row comes with its number in the file.
IsHeader = Callable[[list[str]], object]


@dataclass(frozen=True, eq=False)
class Table:
    name: str  # Messages call it this.
    rows: Callable[[], Iterator[Row]]  # Each call starts again from the top.
    columns: Sequence[str] | None = None  # These are given where the format itself names the columns.
    unit: str = "row"  # Messages call a row this.
    comments: Collection[int] = ()  # These lines were skipped.
    holds_text: bool = False  # This says that every cell is trimmed text already.
    delimiter: str | None = None
    sheet: str = ""

    def where(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


def read_rows(
    path: Path, dialect: Dialect | None = None, is_header: IsHeader = lambda cells: False
) -> Iterator[tuple[str, list[Any]]]:
    """Yield each row of a table file, compressed or not, as its place (such as "q.csv, line 3") and its cells.

    Parquet and JSON objects name their columns, and those names are yielded as the first row. Their cells keep their
    types, lists and mappings included, and a missing one is None. Cells of delimited text and of workbooks are trimmed
    text, and a row ends at its last filled cell. An unknown ending is read as delimited text.

    `is_header` tells whether some cells are the caller's column names. It settles the delimiter, and which sheet of a
    workbook is read. Failing that, the first sheet is read. Every fault is raised as an InputError.
    """
    with unpacked(path) as file:
        if file.is_dir():
            raise InputError(f"{path} is not one file. Name the file inside it that holds the table.")
        tables = open_tables(file, dialect or Dialect(), is_header)
        for table in (with_headers(tables, is_header) or tables)[:1]:
            name = table.name.replace(str(file), str(path))
            if table.columns is not None:
                yield name, list(table.columns)
            yield from ((f"{name}, {table.unit} {number}", list(cells)) for number, cells in table.rows())


def open_tables(
    path: Path, dialect: Dialect, is_header: IsHeader, prepare: Callable[[Any], Any] = lambda record: record
) -> list[Table]:
    """Return a file's one table, or a workbook's sheets. `prepare` is applied to each JSON record."""
    match format_of(path, dialect):
        case "parquet":
            return [_parquet(path)]
        case "workbook":
            return _sheets(path, dialect)
        case "json" | "jsonl" if is_json_lines(path, dialect):
            return [tabulate(str(path), lambda: ((n, prepare(r)) for n, r in json_lines(path, dialect)), "line")]
        case "json" | "jsonl" as form:
            value = json_document(path, dialect)
            records = [value] if form == "jsonl" and isinstance(value, dict) else records_in(value, is_header)
            return [listed(str(path), list(map(prepare, records)))]
    text = Delimited(path, dialect, is_header)
    return [Table(str(path), text.rows, unit="line", comments=text.comments, holds_text=True, delimiter=text.delimiter)]


def with_headers(sheets: list[Table], is_header: IsHeader) -> list[Table]:
    """Return those of several sheets that have a header near the top."""

    def has_header(sheet: Table) -> bool:
        return any(is_header(list(cells)) for _, cells in islice(sheet.rows(), TITLE_ROWS))

    return list(filter(has_header, sheets)) if len(sheets) > 1 else sheets


def records_in(value: Any, is_header: IsHeader) -> list[Any]:
    """Return the rows of a JSON value: an array, a wrapped array, or a data frame as pandas writes one."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(rows := value.get("data"), list):
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows if isinstance(row, list)]
    if value and is_header(list(value)) and all(isinstance(column, dict) for column in value.values()):
        return [{name: column.get(row) for name, column in value.items()} for row in next(iter(value.values()))]
    if value and is_header(list(value)) and all(isinstance(column, list) for column in value.values()):
        return [dict(zip(value, row, strict=True)) for row in zip_longest(*value.values())]
    if value and all(isinstance(row, dict) and is_header(list(row)) for row in value.values()):
        return list(value.values())
    arrays = [each for each in value.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
    return arrays[0] if len(arrays) == 1 and not is_header(list(value)) else [value]


def listed(name: str, records: Sequence[Any], unit: str = "record") -> Table:
    return tabulate(name, lambda: enumerate(records, 1), unit)


def tabulate(
    name: str, records: Callable[[], Iterable[tuple[int, Any]]], unit: str, comments: Collection[int] = ()
) -> Table:
    """Make a table of numbered records. Objects give a column for every key, and arrays give unnamed columns."""
    keys: dict[str, Any] = {}
    kind = None
    for number, record in records():
        kind = kind or (dict if isinstance(record, dict) else list | tuple)
        if not isinstance(record, kind):
            raise InputError(f"{name}, {unit} {number} is {text(record)[:60]!r}. Make every row an object with keys.")
        if isinstance(record, dict):
            keys.update(record)
    if kind is not dict:
        return Table(name, lambda: iter(records()), unit=unit)
    return Table(
        name, lambda: ((n, [*map(record.get, keys)]) for n, record in records() if record), list(keys), unit, comments
    )


@contextmanager
def _reading_parquet(path: Path) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {path} as Parquet: {str(error).strip().rstrip('.')}. Write it again.") from error


def parquet_file(path: Path) -> Any:
    from pyarrow import parquet

    with _reading_parquet(path), path.open("rb") as file:
        # People also add ".gz" to say only that the columns inside are compressed.
        is_whole = path == uncompressed(path) or file.read(4) == b"PAR1"
        return parquet.ParquetFile(path if is_whole else io.BytesIO(read_bytes(path)))


def _parquet(path: Path) -> Table:
    def rows() -> Iterator[Row]:
        numbers = count(1)
        with _reading_parquet(path):
            for batch in file.iter_batches(batch_size=10_000):
                columns = (column.to_pylist(maps_as_pydicts="lossy") for column in batch.columns)
                yield from ((next(numbers), cells) for cells in zip(*columns, strict=True))

    file = parquet_file(path)
    return Table(str(path), rows, file.schema_arrow.names)


def _sheets(path: Path, dialect: Dialect) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path))) as book:
            if dialect.sheet and dialect.sheet not in book.sheet_names:
                raise InputError(f"{path} has no sheet {dialect.sheet!r}. {suggestion('', book.sheet_names)}")
            names = [dialect.sheet] if dialect.sheet else book.sheet_names
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}. Save it again, or save it as CSV.") from error
    tables = []
    for name, sheet in sheets.items():
        rows = []
        for number, row in enumerate(sheet.to_python(skip_empty_area=False), 1):
            cells = [text(cell).replace("\xa0", " ") for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append((number, cells))
        if rows:
            tables.append(Table(f"{path}, sheet {name}", rows.__iter__, holds_text=True, sheet=name))
    return tables


def text(cell: Any) -> str:
    """Write a cell of any type as a person would. A list's items are separated by "|"."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None:
        return ""
    if isinstance(cell, float):  # Spreadsheets and pandas hold whole numbers as floats, and pandas a gap as NaN.
        return "" if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, bool | Mapping):
        return json.dumps(cell, ensure_ascii=False, default=text)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, Collection):
        return "|".join(sorted(map(text, cell)) if isinstance(cell, set | frozenset) else map(text, cell))
    return str(cell)

"""The rows of a TSV or CSV file as people save it: any common delimiter, titles, comments, gaps and padding."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from graphstore.errors import InputError
from graphstore.files.options import Options
from graphstore.files.text import opened

SAMPLE = 200  # lines from which the layout is read
DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
HINT = re.compile(r'"?sep=(.)"?\s*')  # Excel's first line
# A spreadsheet would run these as formulas. An apostrophe before one keeps it text, and is not part of it.
FORMULA = re.compile(r"'*(?![-+]?[\d.]+$)[-=+@].")

Row = tuple[int, list[str]]  # with its line number

csv.field_size_limit(10_000_000)


class Table:
    def __init__(self, path: Path, options: Options, header: "Table | None" = None) -> None:
        """`header` is for Neo4j's data files, whose header is a file of its own."""
        self.path, self.options = path, options
        with opened(path, options.encoding) as file:
            lines = list(islice(filter(str.strip, file), SAMPLE))
        if any("\0" in line for line in lines):
            raise InputError(f"{path} is not text. Unpack it, or save it as CSV.")
        hint = HINT.fullmatch(lines[0]) if lines else None
        given = header.delimiter if header else DELIMITERS.get(options.delimiter or "", options.delimiter)
        self.delimiter: str = given or (hint[1] if hint else self._delimiter(lines))
        self.quotes = options.quotes if options.quotes is not None else self.delimiter != "\t" or self._is_quoted()
        self.sample = list(islice(self.rows(), SAMPLE))

    def _delimiter(self, lines: list[str]) -> str:
        """The one that splits most lines into the same number of cells."""
        lines = [line for line in lines if not line.startswith("#")] or lines

        def fit(delimiter: str) -> tuple[int, bool]:
            widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
            width, count = widths.most_common(1)[0] if widths else (0, 0)
            return count, width > 2

        if 2 * sum("\t" in line for line in lines) >= len(lines):
            return "\t"
        fits = {name: fit(DELIMITERS[name]) for name in ("tab", "comma", "semicolon", "pipe")}
        best = [name for name in fits if fits[name] == max(fits.values())]
        if 2 * fit(" ")[0] >= len(lines) > 2 * fits[best[0]][0] or not fits[best[0]][0]:
            return " "
        if len(best) > 1:
            raise InputError(
                f"{self.path}: either a {best[0]} or a {best[1]} could separate its columns. "
                f"Say which, as in --delimiter {best[0]}."
            )
        return DELIMITERS[best[0]]

    def _is_quoted(self) -> bool:
        """Spreadsheets quote a TSV's cells, and most programs do not. Only the first kind parses as quoted."""
        with opened(self.path, self.options.encoding) as file:
            rows = csv.reader(file, delimiter="\t", strict=True)
            try:
                for number, row in enumerate(rows, 1):
                    if rows.line_num > number and any("\t" in cell and "\n" in cell for cell in row):
                        return False  # two stray quotes, with rows between them
            except csv.Error:
                return False
        return True

    def rows(self) -> Iterator[Row]:
        """Trimmed, without the empty cells at their ends. Empty rows and comments are left out."""
        with opened(self.path, self.options.encoding) as file:
            first = file.readline().removeprefix("\ufeff")
            lines: Iterable[str] = chain(["\n" if HINT.fullmatch(first) else first], file)
            reader = csv.reader(
                (line.replace("\xa0", " ") for line in lines),  # no-break spaces come with pasted text
                delimiter=self.delimiter,
                quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=True,
            )
            line = 0
            try:
                for row in reader:
                    start, line = line + 1, reader.line_num
                    cells = [c[1:] if c[:1] == "'" and FORMULA.match(c) else c for c in map(str.strip, row)]
                    while cells and not cells[-1]:
                        cells.pop()
                    if cells and not (cells[0][:1] == "#" and self._is_comment(cells)):
                        yield start, cells
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, line {line + 1}: a quoted cell does not end properly ({error}). "
                    "Mend it, or pass --no-quotes if quotation marks are part of the labels."
                ) from error

    def _is_comment(self, cells: list[str]) -> bool:
        """A hashtag can be a label, so a row of several cells is a comment only with a space after its #."""
        if self.delimiter == " ":
            return cells[0] == "#" or len(cells) == 1
        return len(cells) == 1 or (cells[0].startswith("# ") and self.delimiter != "\t")

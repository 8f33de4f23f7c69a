"""This module reads a TSV or CSV file as people save it, with any common delimiter, comments, gaps and padding."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from graphstore.errors import InputError
from graphstore.files.options import Dialect
from graphstore.files.text import opened

SAMPLE = 200  # The layout is read from this many lines.
TITLE_ROWS = 20  # At most this many rows may stand above a header.
DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
HINT = re.compile(r'"?sep=(.)"?\s*')  # Excel may write this as the first line.
# A spreadsheet would run these as formulas. An apostrophe before one keeps it text, and is not part of it.
FORMULA = re.compile(r"'*(?![-+]?[\d.]+$)[-=+@].")

csv.field_size_limit(10_000_000)


class Delimited:
    def __init__(self, path: Path, dialect: Dialect, is_header: Callable[[list[str]], object]) -> None:
        self.path, self.dialect = path, dialect
        self.comments: set[int] = set()  # These are the numbers of the lines that were skipped so far.
        with opened(path, dialect) as file:
            lines = list(islice(filter(str.strip, file), SAMPLE))
        if any("\0" in line for line in lines):
            raise InputError(f"{path} is not text. Give it the ending of its real format, or save it as CSV.")
        given = DELIMITERS.get(dialect.delimiter or "", dialect.delimiter)
        if given and not re.fullmatch(r'[^"\r\n]', given):
            option = dialect.spell("delimiter", given)
            raise InputError(f"{option} must be one character, or tab, comma, semicolon, pipe or space.")
        hint = HINT.fullmatch(lines[0]) if lines else None
        self.delimiter: str = given or (hint[1] if hint else _in_header(lines, is_header) or self._best_fit(lines))
        self.quotes = dialect.quotes if dialect.quotes is not None else self.delimiter != "\t" or self._is_quoted()

    def _best_fit(self, lines: list[str]) -> str:
        """Return the delimiter that splits most lines into the same number of cells."""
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
                f"Say which, as in {self.dialect.spell('delimiter', best[0])}."
            )
        return DELIMITERS[best[0]]

    def _is_quoted(self) -> bool:
        """Spreadsheets quote a TSV's cells, and most programs do not. Only the first kind parses as quoted."""
        with opened(self.path, self.dialect) as file:
            if not any('"' in block for block in iter(lambda: file.read(1 << 20), "")):
                return False
        with opened(self.path, self.dialect) as file:
            rows = csv.reader(file, delimiter="\t", strict=True)
            try:
                for number, row in enumerate(rows, 1):
                    if rows.line_num > number and any("\t" in cell and "\n" in cell for cell in row):
                        return False  # These are two stray quotes, with rows between them.
            except csv.Error:
                return False
        return True

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with its line number. Cells are trimmed, and empty rows and comments are left out."""
        with opened(self.path, self.dialect) as file:
            first = file.readline().removeprefix("\ufeff")
            lines: Iterable[str] = chain(["\n" if HINT.fullmatch(first) else first], file)
            reader = csv.reader(
                (line.replace("\xa0", " ") for line in lines),  # No-break spaces come with pasted text.
                delimiter=self.delimiter,
                quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=True,
            )
            line, strip = 0, str.strip
            try:
                for row in reader:
                    start, line = line + 1, reader.line_num
                    cells = [*map(strip, row)]
                    if "'" in "".join(row):
                        cells = [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]
                    while cells and not cells[-1]:
                        cells.pop()
                    if cells and cells[0][:1] in "#%" and self._is_comment(cells):
                        self.comments.add(start)
                    elif cells:
                        yield start, cells
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, line {line + 1}: a quoted cell does not end properly ({error}). Close the quote, "
                    f"or give {self.dialect.spell('quotes', False)} if quotation marks are part of the text."
                ) from error

    def _is_comment(self, cells: list[str]) -> bool:
        """A hashtag can be a label, so a row of several cells is a comment only with a space after its mark."""
        if not self.dialect.comments or not cells[0]:
            return False
        if self.delimiter == " ":
            return len(cells[0]) == 1 or len(cells) == 1
        return len(cells) == 1 or (cells[0].startswith("# ") and self.delimiter != "\t")


def _in_header(lines: list[str], is_header: Callable[[list[str]], object]) -> str | None:
    """A header settles the delimiter, however many commas and pipes the cells below it hold."""
    for line in lines[:TITLE_ROWS]:
        for mark in "\t,;|":
            cells = [cell.strip('\ufeff"\n ') for cell in line.split(mark)]
            if sum(map(bool, cells)) > 1 and is_header(cells):
                return mark
    return None

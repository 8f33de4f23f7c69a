"""A canvas is a grid of characters. Lines are drawn in braille dots, two across and four down in each cell."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray
from rich.cells import cell_len, split_graphemes
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

BRAILLE = 0x2800
_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]], np.uint8)


def shortened(text: str, width: int) -> str:
    cut = Text(text)
    cut.truncate(max(width, 1), overflow="ellipsis")
    return cut.plain


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._dots = np.zeros((height, width), np.uint8)
        self._styles = np.full((height, width), "", object)
        self._text: dict[tuple[int, int], tuple[str, str]] = {}  # a wide character's second cell holds ""

    def dots(self, x: int, y: int, lit: NDArray[np.bool_], style: str) -> None:
        """Add dots from the cell (x, y) on. A shared cell takes the newest colour, and keeps every dot."""
        rows, columns = len(lit) // 4, lit.shape[1] // 2
        bits = np.zeros((rows, columns), np.uint8)
        for (down, across), bit in np.ndenumerate(_BITS):
            bits |= lit[down::4, across::2] * bit
        area = np.s_[y : y + rows, x : x + columns]
        self._dots[area] |= bits
        self._styles[area][bits > 0] = style

    def write(self, x: int, y: int, text: str, style: str = "") -> None:
        """Text lies over dots. Whatever falls off the canvas is left out."""
        if not 0 <= y < self.height:
            return
        for start, end, width in split_graphemes(text)[0]:
            if width and x >= 0 and x + width <= self.width:
                for edge, broken in ((x, x - 1), (x + width, x + width)):
                    if self._text.get((edge, y), " ")[0] == "":
                        self._text[broken, y] = (" ", "")
                self._text[x, y] = (text[start:end], style)
                self._text.update({(x + rest, y): ("", style) for rest in range(1, width)})
            x += width

    def has_room(self, x: int, y: int, text: str) -> bool:
        return not any((column, y) in self._text for column in range(x, x + cell_len(text)))

    def strips(self) -> list[Strip]:
        characters = np.where(self._dots, self._dots.astype(np.uint32) + BRAILLE, ord(" ")).view("U1").tolist()
        styles = self._styles.tolist()
        for (x, y), cell in self._text.items():
            characters[y][x], styles[y][x] = cell
        strips = []
        for row, row_styles in zip(characters, styles, strict=True):
            segments, x = [], 0
            for style, run in groupby(row_styles):
                start, x = x, x + len(list(run))
                segments.append(Segment("".join(row[start:x]), Style.parse(style)))
            strips.append(Strip(segments, self.width))
        return strips

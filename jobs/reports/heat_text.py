"""This module lays a heat map out in characters, shaded so that it reads without colour."""

from collections.abc import Sequence
from typing import NamedTuple

from jobs.reports.heat_maps import HeatMap, Tile

SHADES = "·░▒▓█"  # from the worst to the best
GAP = " "  # beside each cell's own space on either side


class Span(NamedTuple):
    text: str
    heat: float | None = None


Line = list[Span]


def drawn(heat_map: HeatMap, width: int) -> str:
    """Return the cells, with the scale below them."""
    rows = ["".join(span.text for span in line).rstrip() for line in lines(heat_map, width)]
    return "\n".join([*rows, SHADES.join(legend(heat_map))]).rstrip()


def legend(heat_map: HeatMap) -> list[str]:
    """Return the words that go before and after a strip of the shades."""
    scale = heat_map.scale
    return [f"Scale: {scale.worst:.4g} ", f" {scale.best:.4g}."] if scale else []


def lines(heat_map: HeatMap, width: int, *, shaded: bool = True) -> list[Line]:
    """To stay in one piece, a map first loses its SDs and then turns on its side. Failing that, it goes in blocks."""
    for each, with_sd in ((heat_map, True), (heat_map, False), (heat_map.transposed(), False)):
        if len(blocks := _blocks(each, width, with_sd, shaded)) == 1:
            return blocks[0]
    first, *others = _blocks(heat_map, width, False, shaded)
    return first + [line for block in others for line in ([], *block)]


def _blocks(heat_map: HeatMap, width: int, with_sd: bool, shaded: bool) -> list[list[Line]]:
    from rich.cells import cell_len, set_cell_size

    names = [heat_map.rows["key"], *heat_map.rows["labels"]]
    margin = max(map(cell_len, names))
    texts = [[_text(tile, with_sd, shaded) for tile in row] for row in heat_map.tiles]
    least = max(cell_len(text) for row in texts for text in row)
    blocks: list[list[Line]] = []
    used = width
    for place, label in enumerate(heat_map.columns["labels"]):
        size = max(least, cell_len(label))
        if used + size + 2 > width:
            used = margin + len(GAP)
            above = [Span(" " * (used + 1) + heat_map.columns["key"])]
            blocks.append([above, *([Span(set_cell_size(name, margin) + GAP)] for name in names)])
        used += size + 2
        column = [(label, None), *((row[place], t[place].heat) for row, t in zip(texts, heat_map.tiles, strict=True))]
        for line, (text, heat) in zip(blocks[-1][1:], column, strict=True):
            line.append(Span(f" {set_cell_size(text, size)} ", heat))
    return blocks


def _text(tile: Tile, with_sd: bool, shaded: bool) -> str:
    shade = "" if tile.heat is None or not shaded else f"{shade_of(tile.heat, SHADES) * 2} "
    return f"{shade}{tile.text}{f' ±{tile.sd}' * bool(with_sd and tile.sd)}{f' {tile.marks}'.rstrip()}"


def shade_of(heat: float, shades: Sequence[str]) -> str:
    """Each shade stands for an equal part of the scale."""
    return shades[min(int(heat * len(shades)), len(shades) - 1)]

"""This module colours the heat maps of a two-way sweep."""

from collections.abc import Iterable

from rich.text import Text

from jobs.reports import heat_text
from jobs.reports.heat_maps import HeatMap
from jobs.reports.heat_text import SHADES, Span
from tui.text import MUTED, line, plain, sections, stacked

# From the worst to the best. They grow lighter as viridis does, and are among the 256 terminal colours.
STYLES = (
    *(f"#ffffff on {colour}" for colour in ("#00005f", "#0000af", "#005f87", "#008787")),
    *(f"#000000 on {colour}" for colour in ("#00af87", "#5fd75f", "#d7d700", "#ffff5f")),
)


def draw(maps: Iterable[HeatMap], width: int, *, no_colour: bool) -> Text:
    return sections(_one(each, width, no_colour) for each in maps)


def _one(heat_map: HeatMap, width: int, no_colour: bool) -> Text:
    def styled(span: Span) -> Text:
        return line(span.text, "" if span.heat is None or no_colour else heat_text.shade_of(span.heat, STYLES))

    rows = [Text().join(map(styled, row)) for row in heat_text.lines(heat_map, width, shaded=no_colour)]
    swatches = plain(SHADES) if no_colour else Text().join(plain(" ", style) for style in STYLES)
    key = swatches.join(plain(end, MUTED) for end in heat_text.legend(heat_map))
    return stacked([line(heat_map.title, "bold"), *rows, *filter(None, [key, plain(heat_map.note, MUTED)])])

"""This module describes a node, with its citations, its debates and any troubleshooting path through it."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from graphstore.builders.troubleshooting import TroubleshootingPath
from graphstore.queries.explorer import Explorer, Link
from graphstore.records import ESTABLISHED, Side
from jobs.wording import counted
from tui.drawing.neighbourhood import colour
from tui.text import ACCENT, MUTED, joined, line, plain, stacked, word

MOST_DEBATES = 30
INDENT = 9
Entry = tuple[str | None, Text]  # a title, or None for a line that takes the whole width
_WRAPPER = Console()


def describe(
    explorer: Explorer, index: int, paths: Sequence[TroubleshootingPath], via: Link | None = None
) -> list[Entry]:
    """`via` is the edge that the node was picked at the end of."""
    node = explorer.graph.nodes[index]
    place = " / ".join(filter(None, [node.region, node.cluster]))
    facts = [node.kind, place, counted(int(explorer.degrees[index]), "edge")]
    doubt = word(node.status) if node.status != ESTABLISHED else ""
    heading = joined([line(node.name, f"bold {colour(node)}"), doubt, *(line(fact, MUTED) for fact in facts)])
    steps = [entry for path in paths if node in path for entry in _steps(path)]
    lines: list[Entry] = [(None, heading), *(steps or [(None, plain(node.description))] * bool(node.description))]
    if via:
        lines += _edge(explorer, "Edge", via)
    lines += _sides(explorer, node.sides)
    debates = [link for link in explorer.debates(index) if not via or (link.end, link.claim) != (via.start, via.claim)]
    for link in debates[:MOST_DEBATES]:
        lines += _edge(explorer, "Claim", link)
    lines += [_entry("", f"… and {len(debates) - MOST_DEBATES:,} more claims")] * (len(debates) > MOST_DEBATES)
    lines += [_entry("Citation", citation) for citation in _cited(explorer, node.sources)]
    extras = {
        "Aliases": ", ".join(node.aliases),
        "Lenses": ", ".join(f"{lens} {weight:g}" for lens, weight in node.lenses.items()),
        **node.attributes,
    }
    return [*lines, *(_entry(title, value) for title, value in extras.items() if value)]


def laid_out(entries: Sequence[Entry], width: int) -> Text:
    """Each entry's text hangs beside its title."""
    lines = []
    for title, text in entries:
        if title is None:
            lines.append(text)
            continue
        start = line(f"{title:<{INDENT - 1}} ", MUTED)
        first, *rest = text.wrap(_WRAPPER, max(width - start.cell_len, 10))
        lines += [start + first, *(Text(" " * start.cell_len) + part for part in rest)]
    return stacked(lines)


def _entry(title: str, text: Text | str) -> Entry:
    return title, plain(text) if isinstance(text, str) else text


def _cited(explorer: Explorer, keys: tuple[str, ...]) -> list[str]:
    return [
        " ".join(filter(None, [source.citation or source.key, f"doi:{source.doi}" if source.doi else source.url]))
        for source in explorer.cited(keys)
    ]


def _edge(explorer: Explorer, title: str, link: Link) -> list[Entry]:
    nodes, claim = explorer.graph.nodes, link.claim
    sentence = f"{nodes[link.start].name} {link.wording} {nodes[link.end].name}"
    notes = [f"confidence {claim.confidence:g}", ", ".join(claim.sources)]
    about = joined([line(sentence), word(claim.status), *(line(note, MUTED) for note in notes)])
    return [_entry(title, about), *_sides(explorer, claim.sides)]


def _sides(explorer: Explorer, sides: Sequence[Side]) -> list[Entry]:
    return [
        _entry(f" {side.stance}", joined([side.note, line("; ".join(_cited(explorer, side.sources)), MUTED)], " "))
        for side in sides
    ]


def _steps(path: TroubleshootingPath) -> list[Entry]:
    lines = []
    for title, step in zip(path._fields, path, strict=True):
        lines.append(_entry(title.capitalize(), line(step.name, "bold") + plain(f": {step.description}")))
        if command := step.attributes.get("command"):
            lines.append(_entry("", line(f"$ {command}", ACCENT)))
    return lines

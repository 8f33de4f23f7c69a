"""These lists lead to a node: regions and their clusters, a search, and the troubleshooting paths."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from graphstore.builders.troubleshooting import TroubleshootingPath
from graphstore.queries.explorer import Explorer
from tui.drawing.neighbourhood import colour
from tui.text import MUTED, line

MOST_MATCHES = 200


class Place(NamedTuple):
    kind: str = "regions"  # or "search" or "paths"
    trail: tuple[str, ...] = ()  # the region and cluster entered, or the text searched for


class Entry(NamedTuple):
    leads_to: Place | int  # another list, or a node
    size: int  # of a place's nodes


class Listing(NamedTuple):
    title: str
    entries: dict[str, Entry]


def listing(explorer: Explorer, paths: Sequence[TroubleshootingPath], place: Place) -> Listing:
    def nodes(indexes: Sequence[int]) -> dict[str, Entry]:
        return {f"node {index}": Entry(index, 0) for index in indexes}

    def places(sizes: dict[str, int]) -> dict[str, Entry]:
        return {f"in {name}": Entry(Place(trail=(*place.trail, name)), size) for name, size in sizes.items()}

    match place:
        case Place("search", (text,)):
            found = nodes([match.node for match in explorer.search(text, MOST_MATCHES)])
            return Listing("Search" if found else "Search: no match", found)
        case Place("paths"):
            symptoms = nodes([explorer.graph.index[path.symptom.key] for path in paths])
            return Listing("Troubleshooting" if symptoms else "This graph has no paths", symptoms)
        case Place(_, (region, cluster)):
            return Listing(f"{region} / {cluster}", nodes(explorer.regions[region][cluster]))
        case Place(_, (region,)):
            return Listing(region, places({name: len(each) for name, each in explorer.regions[region].items()}))
    return Listing("Regions", places({name: sum(map(len, each.values())) for name, each in explorer.regions.items()}))


def cells(explorer: Explorer, entry: Entry, wide: bool) -> list[Text]:
    if isinstance(entry.leads_to, Place):
        name, note = line(f"▸ {entry.leads_to.trail[-1]}"), f"{entry.size:,}"
    else:
        node = explorer.graph.nodes[entry.leads_to]
        name, note = line(node.name, colour(node)), node.kind * wide
    name.truncate(30 if wide else 23 if note else 31, overflow="ellipsis")
    return [name, line(note, MUTED)]

"""A reply to a typed question in words, the same in the command and in the app."""

from collections.abc import Iterator, Mapping, Sequence

from graphstore.records import ESTABLISHED
from kernel.asking.reply import CitedEdge, Reply, Support

Entry = tuple[str, str]  # a title, which is empty where a line continues the one before, and a text


def suggestion(reply: Reply) -> str:
    return f"Did you mean {' or '.join(map(repr, reply['suggestions']))}?" if reply["suggestions"] else ""


def said(reply: Reply) -> str:
    """Return the model's own answer. It can fail to say what the search found, and a reader must not miss that."""
    astray = reply["answers"] and not reply["path"] and all(each["paths"] for each in reply["support"])
    return f"{reply['answer']} (which the graph does not bear out)" if astray else reply["answer"]


def grounds(reply: Reply, support: Sequence[Support]) -> list[Entry]:
    """Return the paths to some of the answers, any debate about their edges, and the sources that these cite."""
    numbers: dict[str, int] = {}

    def cited(keys: Sequence[str]) -> str:
        return f" [{', '.join(str(numbers.setdefault(key, len(numbers) + 1)) for key in keys)}]" if keys else ""

    def step(edge: CitedEdge) -> str:
        doubt = "" if edge["status"] == ESTABLISHED else f" ({edge['status']})"
        return f" —{edge['relation']}→ {edge['tail']}{doubt}{cited(edge['sources'])}"

    paths = [path for each in support for path in each["paths"]]
    entries = list(_titled("Path", [path[0]["head"] + "".join(map(step, path)) for path in paths]))
    debates = {f"{e['head']} {e['relation']} {e['tail']}": e["sides"] for path in paths for e in path if e["sides"]}
    for claim, sides in debates.items():
        positions = (
            f"  {': '.join(filter(None, [each['stance'], each['note']]))}{cited(each['sources'])}" for each in sides
        )
        entries += _titled("Debate", [claim, *positions])
    return [*entries, *_titled("Sources", list(_sources(reply, numbers)))]


def _sources(reply: Reply, numbers: Mapping[str, int]) -> Iterator[str]:
    for key, number in numbers.items():
        source = reply["sources"][key]
        yield f"[{number}] {source['citation']} {'doi:' + source['doi'] if source['doi'] else source['url']}".strip()


def _titled(title: str, lines: Sequence[str]) -> Iterator[Entry]:
    return (("" if index else title, line) for index, line in enumerate(lines))

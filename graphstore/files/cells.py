"""This module turns the cells of one row into a node, or into what is said of an edge."""

import ast
import re
from collections.abc import Callable, Iterable, Sequence

from graphstore.files.assembly import SPLIT_NAMES, Assembly
from graphstore.files.columns import EdgeColumns, Roles
from graphstore.files.layouts import WORDS, bare
from graphstore.files.names import kind_name
from graphstore.records import ESTABLISHED, REFUTED, STATUSES, Claim, Frozen, frozen

ATTRIBUTE = "attribute"
DIRECTIONS = ("directed", "undirected", "mixed", "mutual")  # Gephi's Type column holds these, and not relations.
TRUTH = {"true": True, "1": True, "yes": True, "t": True, "false": False, "0": False, "no": False, "f": False}
SEPARATOR = "<SEP>"  # LightRAG joins what it found in several passages with this.
# Nearly every node has these labels, beside the one that says what it is.
VAGUE_KINDS = re.compile(r"__\w+__|(biolink:)?(NamedThing|Entity|Resource|Node|base)")


class Cells:
    """This class holds the filled cells of a row, and gives each to at most one role.

    What is left becomes attributes.
    """

    def __init__(self, roles: Roles, positions: Sequence[int], values: Sequence[str], uses: dict[int, str]) -> None:
        """`uses` learns what each column was used as."""
        self.roles, self.uses = roles, uses
        self.left = {i: value for i, value in zip(positions, values, strict=True) if value}

    def peek(self, role: str) -> str:
        return next((self.left[i] for i in self.roles.get(role, ()) if i in self.left), "")

    def take(self, role: str, fits: Callable[[str], object] = bool, use: str = "") -> str:
        for i in self.roles.get(role, ()):
            if i in self.left and fits(self.left[i]):
                self.uses[i] = use or role
                return self.left.pop(i)
        return ""

    def first_of(self, role: str, split: Callable[[str], list[str]], use: str) -> str:
        """Take the first item of a list. A longer list is also kept whole, as an attribute."""
        for i in self.roles.get(role, ()):
            if items := split(self.left.get(i, "")):
                self.uses[i] = use
                if len(items) == 1:
                    del self.left[i]
                return items[0]
        return ""

    def attributes(self, names: Sequence[str]) -> Frozen[str]:
        for i in self.left:
            self.uses.setdefault(i, ATTRIBUTE)
        return attributes((bare(names[i]), value) for i, value in self.left.items())


def attributes(pairs: Iterable[tuple[str, str]]) -> Frozen[str]:
    return frozen({name: "|".join(passages(value)) if SEPARATOR in value else value for name, value in pairs if value})


def add_node(assembly: Assembly, key: str, cells: Cells, names: Sequence[str], default_name: str, what: str) -> None:
    """`what` is "node", "head" or "tail", for the report of the columns that were used."""
    assembly.listed.node(
        kind_name(cells.first_of("kind", _kinds, f"{what} kind")),
        " ".join(cells.take("name", use=f"{what} name").split()) or default_name,
        " ".join(passages(cells.take("description", use=f"{what} description"))),
        key=key,
        region=cells.take("region"),
        cluster=cells.take("cluster"),
        aliases=parts(cells.take("aliases")),
        sources=assembly.cited(parts(cells.take("sources"))),
        attributes=cells.attributes(names),
    )


def said(assembly: Assembly, columns: EdgeColumns, cells: Cells, names: Sequence[str], split: str) -> tuple[str, Claim]:
    """Return an edge's relation and claim. This raises ValueError for a row that is incomplete or out of range."""
    cells.left = {
        i: value
        for i, value in cells.left.items()
        if columns.needs_relation or i not in cells.roles.get("relation", ()) or value.lower() not in DIRECTIONS
    }
    relation = cells.take("relation") or cells.first_of("keywords", _keywords, "relation") or columns.relation
    relation = relation or cells.take("key", WORDS.fullmatch, "relation")
    cells.take("key", str.isdecimal, "edge id")
    if not relation and columns.needs_relation:
        raise ValueError("has no relation. Fill it in, or remove the row")
    status = cells.take("status", lambda value: value.lower() in STATUSES).lower() or ESTABLISHED
    if negated := cells.take("negated"):
        if negated.lower() not in TRUTH:
            raise ValueError(f"has {negated!r} for whether it is negated. Write true or false")
        status = REFUTED if TRUTH[negated.lower()] else status
    return relation, Claim(
        _confidence(cells.take("confidence")),
        status,
        SPLIT_NAMES.get(cells.take("split", lambda value: value.lower() in SPLIT_NAMES).lower(), split),
        assembly.cited(parts(cells.take("sources"))),
        (),
        cells.attributes(names),
    )


def unquoted(text: str) -> str:
    return text[1:-1].strip() if len(text) > 2 and text[0] == text[-1] == '"' and '"' not in text[1:-1] else text


def passages(text: str) -> list[str]:
    """Split a cell as LightRAG joins it, without the quotation marks that its older versions put around each part."""
    return list(dict.fromkeys(filter(None, (unquoted(part.strip()) for part in text.split(SEPARATOR)))))


def parts(text: str) -> list[str]:
    """Split a cell that holds several values, with "|" or ";" between them or written as a list."""
    if not text:
        return []
    items: Iterable[object] = text.replace(SEPARATOR, "|").split("|" if "|" in text or SEPARATOR in text else ";")
    if re.fullmatch(r"""\[\s*(['"].*['"])?\s*\]""", text):
        try:
            items = ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ",", text))  # numpy writes no commas.
        except ValueError, SyntaxError:
            items = [text]
    return [part for item in items if (part := str(item).strip())]


def _kinds(text: str) -> list[str]:
    kinds = text.split(":")[1:] if text.startswith(":") else map(unquoted, parts(text))  # APOC writes ":Baker:Person".
    return sorted(filter(None, kinds), key=lambda kind: bool(VAGUE_KINDS.fullmatch(kind)))


def _keywords(text: str) -> list[str]:
    return [word.strip() for passage in passages(text) for word in re.split("[,|]", passage) if word.strip()]


def _confidence(text: str) -> float:
    """A comma is a decimal one, since nothing from 0 to 1 has thousands."""
    try:
        number = float(text.removesuffix("%").replace(",", ".") or 1)
    except ValueError:
        number = -1
    value = round(number / 100, 12) if text.endswith("%") else number
    if not 0 <= value <= 1:
        raise ValueError(f"has a confidence, and {text!r} is not from 0 to 1. Scale it, or rename that column")
    return abs(value)

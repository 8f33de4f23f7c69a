"""This module turns the spellings that files use into names that a person would write.

Keys never change, so nothing merges.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache
from itertools import islice
from urllib.parse import unquote

# Each pattern finds the name inside a spelling, and perhaps the node's kind.
SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        r'"(?P<name>.+)"(@[a-z]{2,3}(-\w+)*|\^\^\S+)',  # an RDF literal
        r"<(?P<name>[^<>\s]*[_/][^<>\s]*|[A-Z][^<>\s]*)>",  # an IRI, or a name from YAGO
        r"/c/[a-z-]+/(?P<name>[^/]+)(/.*)?",  # ConceptNet
        r"concept:(?P<kind>\w+):(?P<name>.+)",  # NELL
        r"(dbr|dbpedia|yago|wd):(?P<name>\S+)",
    )
]
TYPED_ID = re.compile(r"(?P<kind>[A-Z][A-Za-z ]+)::(?P<name>.+)")  # Hetionet and DRKG start every id with its kind.
URI = re.compile(r"(https?://[^/\s]+|file://)/\S.*")
WEB_PAGE = re.compile(r"\?\w+=|\.(html?|php|aspx?|pdf)$")
NAMESPACE = re.compile(r".*?(/resource/|/wiki/|doi\.org/)")  # All that follows is the name, slashes included.
ENCODED = re.compile(r'[_:/<"]')
BARE_ID = re.compile(
    r"[A-Za-z]{0,2}\d+|[A-Z][A-Za-z.]*[:_]?[A-Z]*\d{4,}|\w+:[A-Z]*\d+|/?[mg][/.][01]\w+|(_:)?[0-9a-f]{12,}"
    r"|(\d+:)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(:\d+)?"
)
OBO_ID = re.compile(r"[A-Z]+_\d{4,}")
CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
SHORT_WORDS = {"is", "has", "isa", "in", "of", "at", "on", "to", "use", "own", "won", "ate", "led", "met"}


class Namer:
    """This class names the nodes of one graph. It sees all of their spellings first, to learn the namespaces."""

    def __init__(self, spellings: Collection[str]) -> None:
        self.typed = _mostly(TYPED_ID, spellings) is not None
        self.namespaces = {each.lstrip("<").rpartition("/")[0] + "/" for each in spellings if "://" in each}

    def __call__(self, spelling: str) -> tuple[str, str, tuple[str, ...]]:
        """Return a name, a kind or "", and as an alias the name with its underscores, which questions may use."""
        if not ENCODED.search(spelling):
            return spelling, "", ()
        name, kind = spelling, ""
        if spelling[0] in '"</' or ":" in spelling:
            for pattern in [TYPED_ID] * self.typed + SPELLINGS:
                if found := pattern.fullmatch(name):
                    name, kind = found["name"], found.groupdict().get("kind", "")
                    break
            if URI.fullmatch(name) and not WEB_PAGE.search(name):
                name = self._local(name)
        # A name with spaces means its underscores, and so does one such as __init__.
        if "_" not in name or " " in name or name[0] == "_" or OBO_ID.fullmatch(name):
            return name, kind, ()
        return " ".join(name.replace("_", " ").split()), kind, (name,)

    def _local(self, uri: str) -> str:
        """Return what follows the namespace. In .../things/AC/DC that is "AC/DC", if other nodes are in things/."""
        if found := NAMESPACE.match(uri):
            return unquote(uri[found.end() :]) or uri
        if "#" not in uri:
            for slash in re.finditer(r"/(?=[A-Z\d].*/.)", uri):
                if uri[: slash.end()] in self.namespaces:
                    return unquote(uri[slash.end() :])
        return local_name(uri)


def local_name(uri: str) -> str:
    """Return what follows a URI's last "#" or "/"."""
    return unquote(re.split(r"[#/]", uri.rstrip("#/"))[-1]).strip() or uri


def _unprefixed(spelling: str) -> str:
    """Return a class or a property without its namespace. An id such as RO:0002434 keeps it."""
    if found := SPELLINGS[0].fullmatch(spelling) or re.fullmatch(r"<(?P<name>\S+)>", spelling):
        spelling = found["name"]
    if URI.fullmatch(spelling):
        return local_name(spelling)
    found = re.fullmatch(r"[A-Za-z][\w.]*:([A-Za-z]\w\w+)|urn:.*:(\w+)", spelling)
    return found[1] or found[2] if found else spelling


@cache
def kind_name(spelling: str) -> str:
    return _unprefixed(spelling)


def spoken(spelling: str) -> str:
    """Return a relation as words, so that partOf, PART_OF, _part_of and biolink:part_of are all "part of"."""
    name = _unprefixed(spelling)
    if found := re.fullmatch(r"\w+::(.+)::[\w ]+:[\w ]+", name):  # DRKG writes "source::relation::Head:Tail".
        name = found[1]
    elif path := _path(name):
        name = path[-1]
    if BARE_ID.fullmatch(name):
        return name
    words = name.replace("_", " ").split()
    split = [part for word in words for part in CAMEL.split(word)]
    if any(
        (len(word) > 3 and word.replace("-", "").isalpha()) or word.lower() in SHORT_WORDS for word in split
    ):  # A code such as CtD stays as it is.
        shouted = name.isupper()
        if " " not in name:
            return " ".join(word if word.isupper() and word[1:] and not shouted else word.lower() for word in split)
        if shouted or name == name.capitalize():
            return " ".join(words).lower()
    return " ".join(words) if "_" in name and words else name


def _path(name: str) -> list[str]:
    """Return the steps of a relation from Freebase or ConceptNet, such as /film/film/genre or film.film.genre."""
    return re.findall(r"\w+", name) if re.fullmatch(r"(/[\w.]+){2,}|[a-z_]+(\.+[a-z_]+){2,}", name) else []


def relation_names(labels: Mapping[str, str]) -> dict[str, str]:
    """Word each relation from its label, by key. Two relations never get the same name."""

    def choices(key: str, label: str) -> list[str]:
        in_full = " ".join(dict.fromkeys("_".join(_path(label)).split("_")))
        as_written = label if label == key and not URI.fullmatch(key.strip("<>")) else ""
        return [spoken(label), *filter(None, [in_full or as_written]), f"{spoken(label)} ({key})"]

    left = {key: choices(key, label) for key, label in labels.items()}
    while True:
        counts = Counter(each[0] for each in left.values())
        if not (clashing := [each for each in left.values() if counts[each[0]] > 1 and len(each) > 1]):
            return {key: each[0] for key, each in left.items()}
        for each in clashing:
            del each[0]


def mostly_ids(names: Collection[str]) -> str | None:
    """Return one of the names if most are bare ids, such as 17, Q42 or /m/0d05w3."""
    return _mostly(BARE_ID, names)


def _mostly(pattern: re.Pattern[str], texts: Collection[str]) -> str | None:
    sample = list(islice(texts, 0, None, len(texts) // 1000 + 1))
    matching = list(filter(pattern.fullmatch, sample))
    return min(matching) if 2 * len(matching) > len(sample) else None

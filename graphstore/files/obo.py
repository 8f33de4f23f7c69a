"""This module reads OBO ontologies: terms with their definitions, synonyms and relations.

An `import:` line is never followed.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from graphstore.files.assembly import SOURCE, Assembly
from graphstore.files.text import read_text

QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
# A value may end in qualifiers, such as {source="x"}, and a comment. Other braces are part of it.
TRAILER = re.compile(r'\s+(\{\s*[\w:./#-]+\s*=(?:[^{}"]|"(?:[^"\\]|\\.)*")*\}\s*)?(!.*)?$')

LINKS = ("is_a", "instance_of", "disjoint_from")
USES = {"id": "node id", "name": "node name", "def": "node description", "namespace": "cluster", "synonym": "aliases"}
USES |= dict.fromkeys([*LINKS, "relationship"], "edges")

Stanza = defaultdict[str, list[str]]


def stanzas(text: str) -> Iterator[tuple[str, Stanza]]:
    """Yield each stanza's type, such as "Term", with the values of its tags as written."""
    _, *parts = re.split(r"^[ \t]*\[(\w+)\][ \t]*(?:!.*)?$", text, flags=re.MULTILINE)
    for kind, body in zip(parts[::2], parts[1::2], strict=True):
        tags: Stanza = defaultdict(list)
        for line in body.split("\n"):
            tag, _, value = line.partition(":")
            if value.strip() and not tag.lstrip().startswith("!"):
                tags[tag.strip()].append(value.strip())
        yield kind, tags


def values(stanza: Stanza, tag: str) -> list[str]:
    """Return a tag's values without quotes, escapes, cross-references, qualifiers or comments."""
    quoted = tag in ("def", "synonym")
    bare = (found[1] if quoted and (found := QUOTED.match(v)) else TRAILER.sub("", v) for v in stanza[tag])
    return [re.sub(r"\\(.)", lambda m: " " if m[1] in "ntW" else m[1], value) for value in bare]


def _first(stanza: Stanza, tag: str) -> str:
    return next(iter(values(stanza, tag)), "")


def read_obo(path: Path, assembly: Assembly) -> None:
    found = list(stanzas(read_text(path, assembly.options)))
    typedefs = {_first(s, "id"): s for kind, s in found if kind == "Typedef"}
    labels = {key: _first(stanza, "name") or key for key, stanza in typedefs.items()}
    assembly.relation_labels |= {"is_a": "is a"} | labels
    obsolete, triples = 0, []
    tags: set[str] = set()
    for kind, stanza in found:
        if kind not in ("Term", "Instance"):
            continue
        if not (key := _first(stanza, "id")):
            raise ValueError(f"a [{kind}] has no id")
        if _first(stanza, "is_obsolete") == "true":
            obsolete += 1
            continue
        tags.update(tag for tag, written in stanza.items() if written)
        assembly.list_node(key, _first(stanza, "name"), str(path))
        assembly.listed.node(
            *(kind.lower(), " ".join(_first(stanza, "name").split()), _first(stanza, "def")),
            key=key,
            cluster=_first(stanza, "namespace"),
            aliases=values(stanza, "synonym"),
            sources=SOURCE,
        )
        links = [f"{tag} {value}" for tag in LINKS for value in values(stanza, tag)]
        for link in links + values(stanza, "relationship"):
            if len(words := link.split()) < 2:
                raise ValueError(f"the relationship {link!r} of {key} has no target")
            triples.append((key, words[0], words[1]))
    assembly.add_triples(triples)
    assembly.columns[str(path)] = {tag: use for tag, use in USES.items() if tag in tags}
    if unused := sorted(tags - USES.keys()):
        assembly.notes.append(f"{path}: these tags were not used: {', '.join(unused)}.")
    if obsolete:
        assembly.notes.append(f"Obsolete terms were left out: {obsolete:,}.")

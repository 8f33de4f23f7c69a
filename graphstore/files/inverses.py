"""Words for reading an imported relation backwards. Questions use them, so no two directions may share one."""

import re
from collections.abc import Mapping

KNOWN = {
    "isa": "includes",
    "is a": "includes",
    "is a kind of": "includes",
    "subclass of": "has subclass",
    "hypernym": "hyponym",
    "links to": "is linked from",
    "located in": "is the location of",
    "depends on": "is needed by",
    "consists of": "makes up",
    "knows": "is known by",
    "eats": "is eaten by",
    "writes": "is written by",
    "wrote": "was written by",
    "makes": "is made by",
    "builds": "is built by",
    "binds": "is bound by",
    "teaches": "is taught by",
    "leads": "is led by",
}
# Verbs that take -ed, spelt out because no rule tells "treats" from "friends".
REGULAR = """activate affect analyze block call cause cite complicate connect contain control create define describe
diagnose direct disrupt employ enable exhibit follow hate import include increase decrease indicate influence inhibit
like love manage measure own perform practice precede prevent produce provide recommend reduce reference regulate
replace require support surround target treat use"""
PASSIVE = {f"{verb}s": f"{verb.removesuffix('e')}{'l' * verb.endswith('ol')}ed" for verb in REGULAR.split()}
ACTIVE = {participle: verb for verb, participle in PASSIVE.items()}


def spoken(name: str) -> str:
    """As words: partOf, PART_OF and _part_of are all "part of"."""
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower().split()) or name


def _guess(words: str) -> str:
    if words in KNOWN:
        return KNOWN[words]
    if words in PASSIVE:
        return f"is {PASSIVE[words]} by"
    if found := re.fullmatch(r"(?:is |was )?(\w+) by", words):
        return ACTIVE.get(found[1], "")
    if found := re.fullmatch(r"has (?:an? )?(.+)", words):
        return f"is {found[1]} of"
    if found := re.fullmatch(r"(?:is )?(?:an? |the )?(?!\w*[^sui]s )(.+) of", words):  # not after a verb
        return f"has {found[1]}"
    return ""


def inverses(names: list[str], given: Mapping[str, str]) -> dict[str, str]:
    """For each name: the given wording, else plain English where that is safe, else "NAME (in reverse)"."""
    found = {name: given[name] for name in names if name in given}
    taken = {*map(spoken, names), *found.values()}
    for name in sorted(set(names) - set(found)):
        choices = (_guess(spoken(name)), f"{spoken(name)} (in reverse)")
        found[name] = next((words for words in choices if words and words not in taken), f"{name} (backwards)")
        taken.add(found[name])
    return found

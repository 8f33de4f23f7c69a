"""The well-known facts that the compose task asks for, from the table beside this module."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from graphstore.linking import words_of


class Fact(NamedTuple):
    kind: str  # such as "capital"
    answers: list[str]  # the accepted forms
    wordings: list[str]  # each has {} for the bridge
    only: str  # the one split that asks for this kind of fact, if it is never trained on


@cache
def known() -> dict[str, dict[str, list[Fact]]]:
    """Return each bridge's facts, by its kind and then its name. No answer is a bridge's name, or holds its own."""
    tables = tomllib.loads(files(__package__).joinpath("facts.toml").read_text("utf-8"))
    rows = {kind: [line.split(" | ") for line in table["rows"].splitlines()] for kind, table in tables.items()}
    names = {words_of(row[0]) for each in rows.values() for row in each}

    def facts_of(kind: str, name: str, *cells: str) -> list[Fact]:
        found = []
        for (asked, how), cell in zip(tables[kind]["asks"].items(), cells, strict=True):
            first = words_of(cell.split("/")[0])
            if cell != "-" and first not in names and not set(words_of(name)) <= set(first):
                answers = [each for each in cell.split("/") if words_of(each) not in names]
                found.append(Fact(asked, answers, how["wordings"], how.get("only", "")))
        return found

    return {kind: {row[0]: facts_of(kind, *row) for row in each} for kind, each in rows.items()}

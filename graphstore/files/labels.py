"""This module reads the files that give names to ids, such as KG-BERT's entity2text.txt and OpenKE's entity2id.txt."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from graphstore.errors import InputError
from graphstore.files import columns
from graphstore.files.jsontext import is_json_lines, json_document
from graphstore.files.options import Dialect, Options
from graphstore.files.tables import open_tables, text
from graphstore.files.text import format_of, opened

NAMES, DESCRIPTIONS, RELATIONS = "node name", "node description", "relation"
# The files are applied in this order, since entity2text names the ids that entity2id gives.
LABEL_FILES = {
    "entity2id": NAMES,
    "entity2text": NAMES,
    "entity2textlong": DESCRIPTIONS,
    "relation2id": RELATIONS,
    "relation2text": RELATIONS,
}


class Label(NamedTuple):
    name: str
    description: str = ""
    aliases: tuple[str, ...] = ()


class LabelFile(NamedTuple):
    path: Path
    gives: str  # This is NAMES, DESCRIPTIONS or RELATIONS.
    rows: list[list[str]]

    def matching(self, names: Mapping[str, str]) -> dict[str, Label]:
        """Return the labels of those keys that the file lists, by their key or by their present name.

        The ids are in whichever of the first two columns matches more.
        """
        both = (names.keys(), set(names.values()))
        first, second = ([sum(row[i] in known for row in self.rows) for known in both] for i in (0, 1))
        rows = [[row[1], row[0], *row[2:]] for row in self.rows] if second > first else self.rows
        labels = {key: Label(name, "", tuple(filter(None, aliases))) for key, name, *aliases in rows if name}
        glosses = sum(", " in label.name for label in labels.values())
        if self.gives == NAMES and glosses > 0.95 * len(labels) > 20:  # WordNet's files say "word, gloss".
            labels = {key: Label(*label.name.partition(", ")[::2], label.aliases) for key, label in labels.items()}
        return {key: label for key, name in names.items() if (label := labels.get(key) or labels.get(name))}


def read_labels(path: Path, gives: str, options: Options) -> LabelFile:
    dialect = Dialect(encoding=options.encoding, comments=False, spell=options.spell)
    form = format_of(path, dialect)
    if form == "json" and not is_json_lines(path, dialect) and isinstance(value := json_document(path, dialect), dict):
        named = {
            key: each.get("label", each.get("name")) if isinstance(each, dict) else each for key, each in value.items()
        }
        return LabelFile(path, gives, [[key, text(name)] for key, name in named.items()])
    if form in (None, "table"):
        with opened(path, dialect) as file:
            if "\t" in file.read(10_000):  # Labels are full of commas and stray quotation marks.
                dialect = replace(dialect, delimiter="tab")
    rows = []
    for table in open_tables(path, dialect, columns.is_header)[:1]:
        rows = [list(table.columns)] if table.columns else []
        for place, (number, cells) in enumerate(table.rows()):
            if len(cells) > 1:
                rows.append([*map(text, cells)])
            elif place and table.unit == "line" and dialect.delimiter != "tab":  # OpenKE's first line is a count.
                raise InputError(f"{table.where(number)}: a label file has an id, a tab and the label on each line.")
    if rows and columns.is_header(rows[0]) and (plan := columns.plan(rows[0])) and plan.nodes:
        key, name = plan.nodes.key[0], next(iter(plan.nodes.roles.get("name", plan.nodes.others)), 0)
        rows = [[row[key], row[name]] for row in rows[1:] if len(row) > max(key, name)]
    elif "2id" in path.name:  # Its ids come second, which matters where its names are numbers too.
        rows = [row[1::-1] for row in rows]
    return LabelFile(path, gives, rows)

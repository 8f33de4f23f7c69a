"""This module chooses the files of a folder that hold its graph. The caller names every other one as left out."""

import re
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from graphstore.errors import InputError
from graphstore.files.archives import visible
from graphstore.files.assembly import SPLIT_NAMES
from graphstore.files.labels import LABEL_FILES
from graphstore.files.options import FORMAT_OF, TABLE_FORMATS
from graphstore.files.text import uncompressed

# A folder that has a file like the first pattern is that tool's. The other patterns find its graph.
TOOLS = (
    ("*text_units.*", "entities.*", "relationships.*", "*final_entities.*", "*final_relationships.*"),  # GraphRAG
    ("graph_chunk_entity_relation.graphml*", "graph_chunk_entity_relation.graphml*"),  # LightRAG
    ("*graph_store.json*", "*graph_store.json*"),  # LlamaIndex
    ("drkg.tsv*", "drkg.tsv*"),
    ("kg.csv*", "kg.csv*"),  # PrimeKG
)
PROSE = re.compile(r"(readme|licen[cs]e|source|notice|citation|changelog|copying|requirements)\b.*", re.IGNORECASE)
SPLIT = re.compile(r"(?:.*[-_.])??(train|valid|validation|dev|val|test|facts)(2id|[-_](triples|edges|data))?")


class Choice(NamedTuple):
    files: list[Path]
    fallback: list[Path]  # These are read only if `files` hold no edge, since tools often write a graph twice.


def stem(path: Path) -> str:
    return uncompressed(path).stem


def split_of(name: str) -> str:
    """Return the split that a file or a sheet is named for, or "". The background facts are known in training."""
    found = SPLIT.fullmatch(name.lower())
    return SPLIT_NAMES.get(found[1], "train") if found else ""


def is_openke(path: Path) -> bool:
    return stem(path).endswith("2id") and bool(split_of(stem(path)))


def openke_labels(path: Path) -> list[Path]:
    """Return the files beside an OpenKE split that its numbers stand for."""
    return [file for file in visible(path.parent) if stem(file) in ("entity2id", "relation2id")]


def choose(folder: Path) -> Choice:
    files = [file for file in visible(folder) if file.is_file() and _format(file) and not _is_prose(file)]
    for mark, *patterns in TOOLS:
        chosen = [file for file in files if any(fnmatch(file.name, pattern) for pattern in patterns)]
        if chosen and any(fnmatch(file.name, mark) for file in files):
            return Choice(chosen, [])
    labels = [file for file in files if stem(file) in LABEL_FILES and not stem(file).endswith("2id")]
    tables = [file for file in files if _format(file) in TABLE_FORMATS and stem(file) not in LABEL_FILES]
    texts = [file for file in tables if uncompressed(file).suffix.lower() == ".txt"]
    if splits := _splits(tables):
        return Choice(
            [
                *splits,
                *labels,
                *(file for file in tables if stem(file).lower() in ("nodes", "entities") and file not in texts),
            ],
            [],
        )
    chosen = [file for file in tables if file not in texts or stem(file).lower() in ("nodes", "edges")]
    documents = [file for file in files if _format(file) not in TABLE_FORMATS]
    if chosen or documents:
        return Choice(chosen + labels, documents)
    if len(texts) == 1:
        return Choice(texts + labels, [])
    inner = ", ".join(child.name for child in texts or visible(folder))
    if not inner:
        raise InputError(f"{folder} is empty.")
    raise InputError(f"Cannot tell where the graph in {folder} is. Name one or more of its files or folders: {inner}.")


def _format(path: Path) -> str | None:
    return FORMAT_OF.get(uncompressed(path).suffix.lower())


def _is_prose(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and bool(PROSE.fullmatch(path.name))


def _splits(tables: list[Path]) -> list[Path]:
    """Return one family of split files. A benchmark often has others too, such as train2id.txt or neg_test.txt."""
    families: dict[tuple[str, str], list[Path]] = {}
    for file in tables:
        if found := SPLIT.fullmatch(name := stem(file).lower()):
            families.setdefault((name[: found.start(1)], name[found.end(1) :]), []).append(file)
    whole = [key for key, files in families.items() if not key[0] or len(files) > 1]
    return families[min(whole, key=lambda key: (len(key[0]), len(key[1]), key))] if whole else []

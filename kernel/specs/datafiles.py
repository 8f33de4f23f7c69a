"""Finding the files of questions that a spec names: one file, a file for each split, or a folder of them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from graphstore.errors import InputError
from graphstore.files.text import uncompressed
from graphstore.hashing import content_hash, file_hash
from kernel.questions import Split

SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
LARGEST_QUESTIONS = 2_000_000_000  # bytes, in all the files

Files = list[tuple[Path, Split | None]]  # each with the split that all its questions are in, if it is for one


def files_of(path: str | Mapping[str, str]) -> Files:
    if not isinstance(path, str):
        for name in path.keys() - SPLITS.keys():
            raise InputError(f"task.path.{name} is not a split. Name files for train, dev and test.")
        if not path:
            raise InputError("task.path is empty. Name a file, a folder, or files for train, dev and test.")
        files: Files = [(Path(each), SPLITS[name]) for name, each in path.items()]
    else:
        files = _in_folder(Path(path)) if Path(path).is_dir() else [(Path(path), None)]
    try:
        size = sum(file.stat().st_size for file, _ in files)
    except OSError as error:
        raise InputError(f"task.path: cannot read {error.filename}: {error.strerror}.") from error
    if size > LARGEST_QUESTIONS:
        raise InputError(f"task.path: the questions take over {LARGEST_QUESTIONS:,} bytes. Use a part of them.")
    return files


def _in_folder(folder: Path) -> Files:
    """A split's files are those whose names end with it, as qa_test.txt does, or else those that begin with it."""
    by_folder: dict[Path, Files] = defaultdict(list)
    for place in (-1, 0):
        taken = {parent: {split for _, split in files} for parent, files in by_folder.items()}
        for file in sorted([*folder.glob("[!.]*.*"), *folder.glob("[!.]*/[!.]*.*")]):
            words = re.findall(r"[a-z]+", uncompressed(file).stem.lower())
            split = SPLITS.get(words[place]) if words and file.is_file() else None
            is_new = not any(file == other for other, _ in by_folder.get(file.parent, ()))
            if split and is_new and (not taken or (file.parent in taken and split not in taken[file.parent])):
                by_folder[file.parent].append((file, split))
    if len(by_folder) > 1 and folder not in by_folder:
        raise InputError(
            f"task.path: {folder} has several sets, in {', '.join(p.name for p in by_folder)}. Name one of those."
        )
    if not (files := by_folder.get(folder) or next(iter(by_folder.values()), None)):
        raise InputError(
            f"task.path: no file in {folder} is named for train, dev or test. Name a file, or one for each split."
        )
    if len({uncompressed(file).suffix.lower() for file, _ in files}) > 1:
        raise InputError(f"task.path: {folder} has files of several formats. Name each, as in {{train = …, test = …}}.")
    return files


def unread(path: str | Mapping[str, str], files: Files) -> list[str]:
    """Name a folder's files that were not read, although they lie beside those that were and have their ending."""
    first, read = files[0][0], {file for file, _ in files}
    beside = first.parent.glob(f"[!.]*{first.suffix}") if isinstance(path, str) and Path(path).is_dir() else ()
    return sorted(file.name for file in beside if file not in read)


def hash_of(files: Files) -> str:
    hashes = [[split, file_hash(file)] for file, split in files]
    return str(hashes[0][1]) if hashes[0][0] is None else content_hash(hashes)

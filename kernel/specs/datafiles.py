"""Finding the files of questions that a spec names: one file, a file for each split, or a folder of them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from graphstore.errors import InputError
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
    """A file is for a split if its name ends with that, as in qa_test.txt, or else begins with it."""
    for place in (-1, 0):
        by_folder: dict[Path, Files] = defaultdict(list)
        for file in sorted([*folder.glob("[!.]*.*"), *folder.glob("[!.]*/[!.]*.*")]):
            words = re.findall(r"[a-z]+", Path(_uncompressed(file)).stem)
            if words and words[place] in SPLITS and file.is_file():
                by_folder[file.parent].append((file, SPLITS[words[place]]))
        if len(by_folder) > 1 and folder not in by_folder:
            raise InputError(
                f"task.path: {folder} has several sets, in {', '.join(p.name for p in by_folder)}. Name one of those."
            )
        if files := by_folder.get(folder) or next(iter(by_folder.values()), None):
            if len({Path(_uncompressed(file)).suffix for file, _ in files}) > 1:
                raise InputError(
                    f"task.path: {folder} has files of several formats. Name each, as in {{train = …, test = …}}."
                )
            return files
    raise InputError(
        f"task.path: no file in {folder} is named for train, dev or test. Name a file, or one for each split."
    )


def _uncompressed(file: Path) -> str:
    return re.sub(r"\.(gz|bz2|xz)$", "", file.name.lower())


def hash_of(files: Files) -> str:
    hashes = [[split, file_hash(file)] for file, split in files]
    return str(hashes[0][1]) if hashes[0][0] is None else content_hash(hashes)

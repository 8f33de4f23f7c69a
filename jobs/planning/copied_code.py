"""A copy of a spec names the user's own files and holds none of their code, so that edits to the files count."""

import os
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from jobs.ledger import registration
from kernel.specs import ownfiles
from kernel.specs.specfiles import Written
from kernel.usercode.parts import Code, file_of


def by_file(
    written: Written, source: str, new_id: str, folder: Path, say: Callable[[str], None]
) -> tuple[Written, dict[Path, str]]:
    """Return the spec as it must read in `folder`, and the frozen files that must be written because they are gone.

    An experiment does not record where its files were, so they are looked for beside the copy, and then from here.
    """
    homes = [registration.folder_of(source)] if registration.is_file(source) else [folder, Path()]
    names: dict[str, str] = {}
    restored: dict[Path, str] = {}
    for file, code in ownfiles.code_in(written).items():
        path = next((each for home in homes if (each := ownfiles.path_of(file, home)).is_file()), None)
        if path is None:
            root = next(each for each in _roots(file, code, new_id, folder) if _agrees(each, code, restored))
            restored |= {root / name: text for name, text in code.files.items() if not (root / name).exists()}
            path = root / code.entry
            say(f"There is no {file} here, so the code that {source} holds is written to {path}. Edits to it count.")
        elif not _agrees(path.absolute().parents[code.entry.count("/")], code, {}, absent=False):
            say(
                f"{path}, or a file that it needs, has changed since {source} was registered. The copy runs it as it "
                f"is now. `kg trust show {source}` prints what was frozen."
            )
        stays = ownfiles.path_of(file, folder).resolve() == path.resolve()
        names[file] = file if stays else os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
    copy = ownfiles.with_references(written, lambda name, _: names[file_of(name)] + name.removeprefix(file_of(name)))
    return ownfiles.with_code(copy, {}), restored


def _roots(file: str, code: Code, new_id: str, folder: Path) -> Iterator[Path]:
    """Yield folders to write the code to: where it was, if that is in `folder`, and then new ones."""
    if not file.startswith(("/", "~")) and ".." not in Path(file).parts and f"/{file}".endswith(f"/{code.entry}"):
        yield folder / file.removesuffix(code.entry)
    yield folder / f"{new_id}-code"
    yield from (folder / f"{new_id}-code-{number}" for number in count(2))


def _agrees(root: Path, code: Code, planned: dict[Path, str], *, absent: bool = True) -> bool:
    """Say whether each of the code's files is already under `root` as it was frozen, or else may be `absent`."""

    def agrees(path: Path, text: str) -> bool:
        if os.path.lexists(path):
            return path.is_file() and path.read_text(encoding="utf-8-sig", errors="replace") == text
        return absent and planned.get(path, text) == text

    return all(agrees(root / name, text) for name, text in code.files.items())

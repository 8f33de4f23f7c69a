"""This module says where the public sets come from.

A file is used only if it is the pinned one, so that its credit is true.
"""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import platformdirs
import pooch

from graphstore.builders import editorial
from graphstore.errors import InputError, suggestion

FILE_HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Published:
    name: str
    title: str
    repository: str
    commit: str
    licence: str
    credit: str
    files: dict[str, str]  # path in the repository -> SHA-256

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}/tree/{self.commit}"

    def download(self) -> dict[str, Path]:
        """Download the files into the user's cache, where a second call finds them."""
        cache = platformdirs.user_cache_path("kg") / "public" / self.name
        found = {}
        for path, checksum in self.files.items():
            url, file = f"{FILE_HOST}/{self.repository}/{self.commit}/{path}", PurePosixPath(path).name
            try:
                found[file] = Path(pooch.retrieve(url, f"sha256:{checksum}", fname=file, path=cache))
            except ValueError as error:
                raise InputError(f"{url} does not have the pinned checksum, and was discarded. {self._fix}") from error
            except OSError as error:
                raise InputError(f"Could not download {url} to {cache}: {error}. {self._fix}") from error
        return found

    def in_folder(self, folder: Path) -> dict[str, Path]:
        """`folder` holds the files, or is a checkout of the repository, or has them in a folder named for the set."""
        found = {}
        for path, checksum in self.files.items():
            file = PurePosixPath(path).name
            copy = next(filter(Path.is_file, (folder / file, folder / path, folder / self.name / file)), None)
            if copy is None:
                raise InputError(f"{folder} has no {file}. {self._fix}")
            if pooch.file_hash(str(copy)) != checksum:
                raise InputError(
                    f"{copy} does not have the pinned checksum: it is another version, or was edited or saved again. "
                    + self._fix
                )
            found[file] = copy
        return found

    @property
    def _fix(self) -> str:
        return f"Give --from a folder with an unchanged copy from {self.url}."


def find(name: str) -> Published:
    sets = editorial.read("public.toml")
    if name not in sets:
        raise InputError(f"There is no public data set named {name!r}. {suggestion(name, sets)}")
    return Published(name, **sets[name])

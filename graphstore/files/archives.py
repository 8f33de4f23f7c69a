"""This module unpacks a zip or tar archive into a temporary folder, so that it can be read as any other folder is."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from graphstore.errors import InputError
from graphstore.files import options as limits
from graphstore.files.text import opened_bytes, uncompressed


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Give an archive's only file, or else the folder of its files. Any other path is given back as it is."""
    ending = uncompressed(path).suffix.lower()
    if ending not in (".zip", ".tar", ".tgz") or not path.is_file():
        yield path
        return
    with TemporaryDirectory(prefix="kg-") as temporary:
        inside = Path(temporary, path.name)
        inside.mkdir()
        try:
            (_unzip if ending == ".zip" else _untar)(path, inside)
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, RuntimeError) as error:
            raise InputError(f"Cannot unpack {path}: {error}. Unpack it yourself, and name its files.") from error
        while inside.is_dir() and len(found := visible(inside)) == 1:
            inside = found[0]
        try:
            yield inside
        except InputError as error:
            raise InputError(str(error).replace(temporary, str(path.parent))) from error


def visible(folder: Path) -> list[Path]:
    """List a folder without hidden files, or those that macOS and Excel leave beside the real ones."""
    return sorted(child for child in folder.iterdir() if not child.name.startswith((".", "__MACOSX", "~$")))


def _check_size(path: Path, size: int) -> None:
    if size > limits.MAX_TABLE_BYTES:
        raise InputError(
            f"{path} unpacks to more than the limit of {limits.MAX_TABLE_BYTES / 1e6:,.0f} MB. "
            "Unpack it yourself, and name only the files that you need."
        )


def _unzip(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
        archive.extractall(folder)


def _untar(path: Path, folder: Path) -> None:
    size = 0
    with opened_bytes(path) as file, tarfile.open(fileobj=file, mode="r|") as archive:
        for member in archive:
            _check_size(path, size := size + member.size)
            if member.isfile():  # A link could lead to a file outside the archive.
                archive.extract(member, folder, filter="data")

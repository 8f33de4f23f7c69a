"""Frozen code, and the parts that a spec names in it as "FILE.py:NAME". Nothing here runs it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple, TypeGuard

from graphstore.errors import InputError
from graphstore.hashing import content_hash
from kernel.consent import Request

ARM_KEYS = ("system", "mechanism", "control", "retriever")  # that can name a part


def is_reference(name: object) -> TypeGuard[str]:
    return isinstance(name, str) and ".py:" in name


def file_of(reference: str) -> str:
    return reference.rpartition(":")[0]


@dataclass(frozen=True)
class Code:
    """A Python file, with the files that it needs. Equal code has an equal hash, wherever it was read from."""

    hash: str
    entry: str = field(compare=False)  # the one of `files` that the spec names
    files: Mapping[str, str] = field(compare=False, repr=False)  # each one's text, by its relative path

    @classmethod
    def of(cls, entry: str, files: Mapping[str, str]) -> Code:
        # The paths may come from someone else's database, and are written to disk.
        for name in files:
            if (path := PurePosixPath(name)).is_absolute() or ".." in path.parts or not name.isprintable():
                raise InputError(f"The frozen code has a file named {name!r}, which is not a path inside its folder.")
        if entry not in files or not entry.endswith(".py"):
            raise InputError(f"The frozen code lacks its main Python file, {entry!r}.")
        return cls(content_hash([entry, files]), entry, files)

    @classmethod
    def of_source(cls, reference: str, source: str) -> Code:
        """An arm's `source` is one file, which is how format 1 froze a mechanism."""
        entry = PurePosixPath(file_of(reference)).name if is_reference(reference) else "mechanism.py"
        return cls.of(entry, {entry: source})

    def as_table(self) -> dict[str, Any]:
        return {"entry": self.entry, "files": dict(self.files)}

    @property
    def request(self) -> Request:
        names = sorted(self.files, key=lambda name: (name != self.entry, name))
        others = f" and {len(names) - 1} more file{'s' * (len(names) > 2)}" * (len(names) > 1)
        text = "\n\n".join(f"# ==== {name} ====\n{self.files[name].rstrip()}" for name in names)
        return Request(self.hash, f"run the Python code in {self.entry}{others}", text)


class Part(NamedTuple):
    reference: str
    code: Code

    @property
    def name(self) -> str:
        return self.reference.rpartition(":")[2]

    @property
    def identity(self) -> str:
        """This stands for what runs, in hashes. It does not change when the file is moved."""
        return f"{self.code.hash}:{self.name}"


def part_named(name: str, code: Mapping[str, Code]) -> str | Part:
    """Return the user's part for a reference, and any other name as it is. `code` is a spec's, by file."""
    return own_part(name, code) if is_reference(name) else name


def own_part(reference: str, code: Mapping[str, Code]) -> Part:
    if file_of(reference) not in code:
        raise InputError(f"The spec names {reference}, but holds no code for it. Give its file to kg.")
    return Part(reference, code[file_of(reference)])

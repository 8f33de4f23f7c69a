"""Importing frozen code into a package of its own, so that its modules never meet others of the same name.

Nothing is added to `sys.path`. The frozen modules get their own `__import__`, which sends the names of their
neighbours into that package, and every other name to Python as usual. So two experiments can each have a `helpers.py`,
and a user's `jobs.py` is not kg's.
"""

import builtins
import importlib
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.abc import InspectLoader, MetaPathFinder
from importlib.machinery import ModuleSpec
from itertools import count
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any

import platformdirs

from graphstore.storage import disk
from kernel.usercode.parts import Code

_numbers = count()


def folder_of(code: Code) -> Path:
    """Return the folder that `__file__` and tracebacks point into."""
    return platformdirs.user_state_path("kg") / "code" / code.hash[:16]


class Importer(InspectLoader):
    """One copy of some frozen code in this process, from `entry` until `close`."""

    def __init__(self, code: Code) -> None:
        self.code, self.package, self.folder = code, f"_kg_code_{next(_numbers)}", folder_of(code)
        self.packages, self.files = {self.package}, dict[str, str]()
        for file in (file for file in code.files if file.endswith(".py")):
            self.files[self._module_name(file)] = file
            self.packages |= {self._module_name(f"{folder}/__init__.py") for folder in PurePosixPath(file).parents}
        self.importlib = ModuleType("importlib")
        vars(self.importlib).update(import_module=self._import_module, __getattr__=importlib.__getattribute__)
        self.builtins = vars(builtins) | {"__import__": self._import}

    def entry(self) -> ModuleType:
        """Run the main file, and return its module."""
        self._write_copy()
        _FINDER.importers[self.package] = self
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        return importlib.import_module(self._module_name(self.code.entry))

    def close(self) -> None:
        _FINDER.importers.pop(self.package, None)
        for name in self.packages | self.files.keys():
            sys.modules.pop(name, None)

    def _write_copy(self) -> None:
        """The code runs from memory. The copy is for its data files and for debuggers, and is mended if edited."""
        with suppress(OSError):  # A cluster's machines may have no home that can be written.
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name, text in self.code.files.items():
                if not (path := self.folder / name).exists() or path.read_bytes() != text.encode():
                    disk.write_whole(path, [text.encode()])

    def _module_name(self, file: str) -> str:
        parts = [part.replace(".", "_") for part in PurePosixPath(file).with_suffix("").parts]
        return ".".join([self.package, *parts]).removesuffix(".__init__")

    def _has(self, name: str) -> bool:
        return (own := f"{self.package}.{name}") in self.files or own in self.packages

    def _import(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        if not level and self._has(name):
            module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
            return module if fromlist else sys.modules[f"{self.package}.{name.partition('.')[0]}"]
        module = builtins.__import__(name, globals, locals, fromlist, level)
        return self.importlib if module is importlib else module

    def _import_module(self, name: str, package: str | None = None) -> ModuleType:
        package = f"{self.package}.{package}" if package and self._has(package) else package
        return importlib.import_module(f"{self.package}.{name}" if self._has(name) else name, package)

    def spec_of(self, fullname: str) -> ModuleSpec | None:
        if fullname not in self.files and fullname not in self.packages:
            return None
        origin = str(self.folder / self.files[fullname]) if fullname in self.files else None
        spec = ModuleSpec(fullname, self, origin=origin, is_package=fullname in self.packages)
        spec.has_location = origin is not None
        return spec

    def get_source(self, fullname: str) -> str:
        return self.code.files[self.files[fullname]] if fullname in self.files else ""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self.builtins
        file = getattr(module, "__file__", None) or module.__name__
        exec(compile(self.get_source(module.__name__), file, "exec"), vars(module))


class _Finder(MetaPathFinder):
    """Importers come and go while other threads import, so they are kept here and not in `sys.meta_path`."""

    def __init__(self) -> None:
        self.importers: dict[str, Importer] = {}

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        importer = self.importers.get(fullname.partition(".")[0])
        return importer.spec_of(fullname) if importer else None


_FINDER = _Finder()

"""Reading a user's file together with the modules and packages beside it that it imports. Nothing here runs it."""

import ast
from collections.abc import Iterator
from pathlib import Path

from graphstore.errors import InputError
from kernel.usercode.parts import Code

LARGEST_CODE = 5_000_000  # bytes, in all the files that are frozen with one
DATA_FILES = "KG_FILES"  # a module's list of the text files that it reads
IMPORTING_CALLS = ("import_module", "__import__")


def freeze(file: Path) -> Code:
    file = file.absolute()
    root = _root_of(file)
    files: dict[str, str] = {}
    waiting, size = [file], 0
    while waiting:
        if (name := (path := waiting.pop()).relative_to(root).as_posix()) in files:
            continue
        files[name] = _text(path, LARGEST_CODE - size)
        size += len(files[name].encode())
        if path.suffix == ".py":
            tree, package = _parsed(files[name]), list(path.relative_to(root).parts[:-1])
            waiting += _modules(root, package)
            waiting += (each for module in _imports(tree, package) for each in _modules(root, module))
            waiting += _data_files(tree, path)
    return Code.of(file.relative_to(root).as_posix(), dict(sorted(files.items())))


def _root_of(file: Path) -> Path:
    """Imports start in the file's folder, as a script's do, unless it imports from a package that it is part of."""
    root, package = file.parent, list[str]()
    while (root / "__init__.py").is_file() and root != root.parent:
        root, package = root.parent, [root.name, *package]
    imports = _imports(_parsed(_text(file, LARGEST_CODE)), package)
    return root if package and any(module[0] == package[0] for module in imports) else file.parent


def _text(path: Path, room: int) -> str:
    try:
        if path.stat().st_size > room:
            raise InputError(f"with {path}, the code is over {LARGEST_CODE:,} bytes. Install the large part with pip.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, so it cannot be frozen.") from error


def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except SyntaxError, ValueError, RecursionError:  # Loading it says what is wrong, if it is ever imported.
        return ast.Module([], [])


def _imports(tree: ast.Module, package: list[str]) -> Iterator[list[str]]:
    """Yield each dotted name that a module may import, as a list. One that ends in "*" stands for a whole package."""

    def absolute(level: int, name: str) -> list[str]:
        return [*(package[: len(package) - level + 1] if level else ()), *filter(None, name.split("."))]

    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*absolute(node.level, node.module or ""), alias.name] for alias in node.names)
        elif isinstance(node, ast.Call) and node.args and _called(node) in IMPORTING_CALLS:
            match node.args[0]:
                case ast.Constant(str(name)) if name.strip("."):
                    yield absolute(len(name) - len(name.lstrip(".")), name)
                case ast.JoinedStr([ast.Constant(str(start)), *_]) if start.partition(".")[0] and "." in start:
                    yield [*start.split(".")[:-1], "*"]
                case _ if package:
                    yield [*package, "*"]


def _called(call: ast.Call) -> str | None:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def _modules(root: Path, dotted: list[str]) -> Iterator[Path]:
    """Yield the files that importing a dotted name would run, if they are under `root`."""
    folder = root
    for part in dotted:
        if part == "*" and folder != root:
            yield from (path for path in folder.rglob("[!.]*.py") if path.is_file())
        if not part.isidentifier():
            return
        if (initial := folder / part / "__init__.py").is_file():
            yield initial
        elif (module := folder / f"{part}.py").is_file():
            yield module
            return
        folder /= part


def _data_files(tree: ast.Module, module: Path) -> Iterator[Path]:
    for node in tree.body:
        if isinstance(node, ast.Assign) and any(getattr(each, "id", None) == DATA_FILES for each in node.targets):
            listed = getattr(node.value, "elts", [None])
            for pattern in (getattr(each, "value", None) for each in listed):
                if (
                    not isinstance(pattern, str)
                    or not pattern
                    or pattern.startswith("/")
                    or ".." in Path(pattern).parts
                ):
                    raise InputError(
                        f"{module}, line {node.lineno}: {DATA_FILES} must be a plain list of paths in or below that "
                        'folder, such as ["prompt.txt", "rules/*.json"].'
                    )
                if not (found := [path for path in module.parent.glob(pattern) if path.is_file()]):
                    raise InputError(f"{module}, line {node.lineno}: no file matches {pattern!r}.")
                yield from found

"""A user's file is frozen with what it imports, and that copy runs apart from every other module."""

import gc
import sys
from pathlib import Path

import pytest

from graphstore.errors import InputError
from kernel import consent
from kernel.usercode import freezing, loading
from kernel.usercode.importing import folder_of
from kernel.usercode.parts import Code


def loaded(file):
    """Freeze a file, delete every file that was frozen, and import it."""
    consent.grant([(code := freezing.freeze(Path(file))).request])
    for path in list(Path(Path(file).parts[0]).rglob("*.*")):
        path.unlink()
    return loading.Loaded(code)


@pytest.mark.parametrize(
    ("main", "others"),
    [
        ("from helpers import X", {"helpers.py": "from deeper import X", "deeper.py": "X = 7"}),
        ("import pkg.inner\nX = pkg.inner.X", {"pkg/__init__.py": "", "pkg/inner.py": "X = 7"}),
        ("import pkg.inner as i\nX = i.X", {"pkg/inner.py": "X = 7"}),
        ("from pkg import inner\nX = inner.X", {"pkg/inner.py": "from .sub.z import X", "pkg/sub/z.py": "X = 7"}),
        ("from pkg import *", {"pkg/__init__.py": "from . import a\nX = a.X", "pkg/a.py": "X = 7"}),
        ("def f():\n    import late\n    return late.X\nX = f()", {"late.py": "X = 7"}),
        ("import a\nX = a.f()", {"a.py": "import main\nf = lambda: 7"}),
        ("import importlib.util\nX = importlib.import_module('named').X", {"named.py": "X = 7"}),
        (
            "from pkg import X",
            {
                "pkg/__init__.py": "from importlib import import_module\nX = import_module('.' + 'z', __name__).X",
                "pkg/z.py": "X = 7",
            },
        ),
        ("import importlib\nX = importlib.import_module(f'steps.{\"z\"}').X", {"steps/z.py": "X = 7"}),
        ("KG_FILES = ['d/*.txt']\nX = int(open(__file__[:-7] + 'd/n.txt').read())", {"d/n.txt": "7"}),
        ("import dataclasses\n@dataclasses.dataclass\nclass C:\n    x: 'int' = 7\nX = C().x", {}),
    ],
)
def test_what_a_file_imports_is_frozen_with_it_and_nothing_else(write, main, others):
    write({f"a/{name}": text for name, text in {"main.py": main, "unused.py": "1 / 0", **others}.items()})
    assert set(freezing.freeze(Path("a/main.py")).files) == {"main.py", *others}
    assert loaded("a/main.py").names["X"] == 7


@pytest.mark.parametrize("line", ["from .rest import X", "from app.rest import X"])
def test_a_file_inside_a_package_imports_from_that_package(write, line):
    rest = "import logging\nfrom .logging import X\nassert logging.getLogger"
    write({"a/app/__init__.py": "", "a/app/main.py": line, "a/app/rest.py": rest, "a/app/logging.py": "X = 7"})
    assert loaded("a/app/main.py").names["X"] == 7


def test_two_helpers_of_one_name_never_mix_and_leave_nothing_behind(write):
    main, before = "def value():\n    import helpers\n    return helpers.X", set(sys.modules)
    write({"a/main.py": main, "a/helpers.py": "X = 1", "b/main.py": main, "b/helpers.py": "X = 2"})
    one, two = loaded("a/main.py"), loaded("b/main.py")
    assert [each.names["value"]() for each in (one, two, one)] == [1, 2, 1]
    assert "helpers" not in sys.modules
    del one, two
    gc.collect()
    assert [name for name in set(sys.modules) - before if name.startswith("_kg_code")] == []


def test_a_users_jobs_and_kernel_modules_do_not_hide_ours(write):
    main = (
        "import jobs, kernel, json\nfrom kernel.questions import framed\nX = jobs.X + kernel.X, framed(json.dumps(1))"
    )
    write({"a/my-main.v2.py": main, "a/jobs.py": "X = 3", "a/kernel.py": "X = 4", "a/json/data.txt": ""})
    assert loaded("a/my-main.v2.py").names["X"] == (7, "Question: 1\nAnswer:")
    assert not hasattr(sys.modules["jobs"], "X")


def test_an_edit_to_the_copy_on_disk_does_not_run(write):
    write({"a/main.py": "X = 7"})
    code = freezing.freeze(Path("a/main.py"))
    loaded("a/main.py")
    (folder_of(code) / "main.py").write_text("X = 8")
    assert loading.Loaded(code).names["X"] == 7


@pytest.mark.parametrize(
    ("main", "message"),
    [
        ("import helpers", r"main.py cannot be loaded: ZeroDivisionError: .* \(helpers.py, line 2\)"),
        ("def f(:", "cannot be loaded: SyntaxError: .*line 1"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("open(__file__ + '.txt')", "list it there in KG_FILES"),
        ("KG_FILES = ['absent.txt']", "line 1: no file matches 'absent.txt'"),
        ("KG_FILES = ['../spec.toml']", "in or below that folder"),
        ("KG_FILES = list('a')", "must be a plain list"),
        ("KG_FILES = ['large.txt']", "over 1,000 bytes"),
    ],
)
def test_a_fault_names_its_place(write, monkeypatch, main, message):
    monkeypatch.setattr(freezing, "LARGEST_CODE", 1000)
    write({"a/main.py": main, "a/helpers.py": "\n1 / 0", "a/large.txt": "x" * 1000})
    with pytest.raises(InputError, match=message):
        loaded("a/main.py")


@pytest.mark.parametrize("name", ["../outside.py", "/outside.py", "a/../../outside.py"])
def test_stored_code_cannot_name_a_file_outside_its_folder(name):
    with pytest.raises(InputError, match="not a path inside its folder"):
        Code.of("main.py", {"main.py": "", name: ""})

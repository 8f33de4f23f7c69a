"""What `./run` installs, and what kg says of a GPU that it cannot use. Stand-ins play the card, its driver and pip."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pynvml
import pytest
import torch
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from graphstore.errors import InputError
from jobs.planning import checks
from jobs.queueing import inline, queue
from kernel.evidence import policies
from kernel.provenance import ROOT
from kernel.training import cards, gpu_faults, hardware, torch_builds
from tests import scripted
from tests.samples import sample_spec

PYTHON = """#!/bin/sh
case "$*" in
    "-m venv "*) mkdir -p "$3/bin" && cp "$0" "$3/bin/python" && echo "${{0##*/}}" >"$3/made-by" ;;
    *--index-url*) echo "$*" >>"$PIP_CALLS"; exit "$INDEX_FAILS" ;;
    "-m pip "*) echo "$*" >>"$PIP_CALLS" ;;
    *) exec {python} "$@" ;;
esac
"""
OLDER = "torch==2.14.1+cu126"
FOR_OLDER = sys.executable if sys.version_info < (3, 15) else "python3.14"  # the Python that can install it
NEWEST = f"{sys.executable} -m pip install torch==2.16.0+cu132"


@pytest.fixture
def run(tmp_path):
    """Calls a copy of `./run`, and returns what pip was asked to do, and what the user was told."""
    for name in ("run", "pyproject.toml", "constraints.txt", "kernel/training/torch_builds.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (tools := tmp_path / "tools").mkdir()

    def call(listed, index_fails=False):
        smi = f"#!/bin/sh\nprintf '{listed}'\nexit {9 * (not listed)}\n"
        for name, text in (
            dict.fromkeys(["python3", "python3.14"], PYTHON.format(python=sys.executable)) | {"nvidia-smi": smi}
        ).items():
            (tools / name).write_text(text)
            (tools / name).chmod(0o755)
        (calls := tmp_path / "calls").write_text("")
        own = {"PATH": f"{tools}:{os.environ['PATH']}", "PIP_CALLS": str(calls), "INDEX_FAILS": str(int(index_fails))}
        ran = subprocess.run(["./run", "echo", "ran"], env=os.environ | own, capture_output=True, text=True, check=True)
        assert ran.stdout == "ran\n"
        return calls.read_text().splitlines(), ran.stderr

    return call


@pytest.mark.parametrize(
    ("listed", "older"),
    [
        ("", False),
        ("8.9, 580.65.06\n", False),
        ("6.1, 580.65.06\n", True),
        ("8.6, 550.54\n", True),
        ("8.9, 580.65\n6.1, 580.65\n", True),
        ("12.0, 580.65\n6.1, 580.65\n", False),
        ("[N/A], 580.65\n", False),
    ],
)
def test_run_installs_the_build_that_suits_the_cards_and_the_driver(run, listed, older, tmp_path):
    *first, last, _ = run(listed)[0]
    assert (tmp_path / ".venv/made-by").read_text() == ("python3.14\n" if older else "python3\n")
    pinned = OLDER if older else f"torch=={torch_builds.DEFAULT.release}"
    assert pinned in (tmp_path / ".venv/constraints.txt").read_text().splitlines()
    assert [call.split()[-2:] for call in first] == [[f"{torch_builds.INDEXES}/cu126", OLDER]] * older
    assert last.endswith("[dev]")
    assert run(listed) == ([], "")


def test_run_goes_on_with_the_default_index_when_torch_s_own_cannot_be_reached(run):
    (_, last, _), said = run("6.1, 550.54\n", index_fails=True)
    assert (last.endswith("[dev]"), "index-url" in last, "kg doctor" in said) == (True, False, True)


@pytest.fixture
def machine(monkeypatch):
    def set_up(capability, driver, cuda, *, starts):
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        card = cards.DeviceUsage("GPU 0 (a card)", 0, 1, 0, "GPU-aa", capability)
        monkeypatch.setattr(cards, "_cards", lambda: {"0": card})
        monkeypatch.setattr(cards, "driver", lambda: driver)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        for name, answer in {
            "is_available": lambda: starts and os.environ.get("CUDA_VISIBLE_DEVICES") != "",
            "device_count": lambda: 1,
            "get_arch_list": lambda: ["sm_75", "sm_80", "sm_90", "sm_120", "compute_120"],
            "get_device_capability": lambda index: capability,
            "get_device_name": lambda index: "a card",
        }.items():
            monkeypatch.setattr(torch.cuda, name, answer)

    return set_up


@pytest.mark.parametrize(
    ("capability", "driver", "cuda", "starts", "cause", "cure"),
    [
        ((6, 1), 580, "13.0", True, "no kernels for a card (sm_61)", f"{FOR_OLDER} -m pip install {OLDER}"),
        ((8, 6), 550, "13.0", False, "CUDA 13.0, and cannot start it on GPU 0 (a card) with driver 550", OLDER),
        (
            (8, 6),
            580,
            None,
            False,
            "built without CUDA",
            f"{NEWEST} --index-url https://download.pytorch.org/whl/cu132",
        ),
        ((12, 0), 570, "13.0", False, "driver 570", "Upgrade the NVIDIA driver to release 580"),
        ((6, 1), 470, "13.0", False, "driver 470", "Upgrade the NVIDIA driver to release 525"),
        ((3, 5), 470, "13.0", False, "driver 470", "so old a card"),
        ((8, 6), 580, "13.2", False, "driver 580", "restart the machine"),
    ],
)
def test_a_job_on_a_card_that_torch_cannot_use_stops_with_the_doctor_s_cure(
    db, kg, machine, capability, driver, cuda, starts, cause, cure
):
    scripted.register(db)
    machine(capability, driver, cuda, starts=starts)
    with pytest.raises(InputError):
        inline.run(db, "tiny")
    job, device = queue.get(db, 1), json.loads(kg("doctor", "--json").out)[0]
    assert (job.state, device["passed"], device["detail"]) == ("failed", False, job.cause)
    assert all(part in job.cause for part in (cause, cure, "CUDA_VISIBLE_DEVICES="))
    assert hardware.choose_device("auto").type == "cpu"  # so that `kg ask` still answers


def test_a_check_warns_of_such_a_card_and_hiding_it_chooses_the_cpu(db, machine, monkeypatch):
    machine((8, 6), 580, None, starts=False)
    assert checks.check(db, sample_spec())["warnings"] == [f"Its job would stop. {gpu_faults.find()}"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert inline.run(db, scripted.register(db, arms={"base": {"mechanism": "none"}}).id).state == "done"


def test_a_card_that_torch_can_use_is_no_fault(machine):
    machine((8, 6), 580, "13.0", starts=True)
    assert gpu_faults.find() is None


@pytest.mark.parametrize(
    ("code", "visible", "stops"),
    [
        (pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, None, True),
        (pynvml.NVML_ERROR_DRIVER_NOT_LOADED, "GPU-aa", True),
        (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, None, False),
    ],
)
def test_a_driver_that_stops_answering_is_not_taken_for_a_machine_with_no_gpu(monkeypatch, code, visible, stops):
    def start():
        raise pynvml.NVMLError(code)

    monkeypatch.setattr(pynvml, "nvmlInit", start)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "0")
    assert ("does not answer" in (gpu_faults.find() or "")) == stops


def test_steiner_evidence_is_refused_at_the_check_without_its_extra(db, kg, spec_file, monkeypatch):
    monkeypatch.setattr(policies, "distributions", lambda name: [])
    for spec in ("evidence-toy", spec_file(arms={"text": {"mechanism": "text", "evidence": "steiner"}})):
        code, _, err = kg("exp", "check", spec)
        assert (code, bool(re.search(r"arms\.\S+ has .* `pip install pcst-fast2`", err))) == (2, True)


def test_every_package_that_kg_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for name, listed in project["optional-dependencies"].items() if name != "dev" for each in listed]
    declared = {canonicalize_name(Requirement(each).name) for each in project["dependencies"] + extras}
    own, providers, imported = {"graphstore", "kernel", "jobs", "kg", "tui"}, packages_distributions(), set()
    for node in (
        n for name in own for file in (ROOT / name).rglob("*.py") for n in ast.walk(ast.parse(file.read_bytes()))
    ):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported |= {getattr(node, "module", each.name).partition(".")[0] for each in node.names}
    foreign = imported - own - sys.stdlib_module_names
    assert [name for name in foreign if not declared & set(map(canonicalize_name, providers.get(name, [name])))] == []


def test_no_benchmark_hides_a_standard_module():
    assert not {file.stem for file in (ROOT / "benchmarks").glob("*.py")} & sys.stdlib_module_names

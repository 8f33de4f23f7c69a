"""This module says why torch cannot use a GPU that is there, and gives the cure.

Jobs, `kg exp check` and `kg doctor` all say this.
"""

import os
import shlex
import sys
import sysconfig

from kernel.training import cards, torch_builds
from kernel.training.torch_builds import BUILDS, INDEXES

ON_THE_CPU = "To train on the CPU instead, run `export CUDA_VISIBLE_DEVICES=` and `kg worker stop` first."


def find() -> str | None:
    """Return None if torch can use every visible GPU, or if none is visible. Only a machine with a GPU loads torch."""
    visible, found = os.environ.get("CUDA_VISIBLE_DEVICES"), cards.gpus()
    # A worker names its trainer's card like this, and by then the status says that the job is on it.
    promised = (visible or "").startswith("GPU-")
    if visible in ("", "-1") or not (found or promised or cards.driver_awaits_a_restart()):
        return None
    import torch

    build = f"torch {torch.__version__}"
    if torch.cuda.is_available():
        kernels = torch.cuda.get_arch_list()
        for index in range(0 if torch.version.hip else torch.cuda.device_count()):
            if not torch_builds.has_kernels(card := torch.cuda.get_device_capability(index), kernels):
                name = f"{torch.cuda.get_device_name(index)} (sm_{card[0]}{card[1]})"
                return f"{build} has no kernels for {name}. {_cure(card, torch.version.cuda)} {ON_THE_CPU}"
        return None
    if not found:
        advice = "If the NVIDIA driver was upgraded, restart the machine. Otherwise see what `nvidia-smi` says."
        return f"The GPU's driver does not answer. {advice} {ON_THE_CPU}"
    name, cure = found[0].name, _cure(found[0].capability or torch_builds.DEFAULT.oldest_card, torch.version.cuda)
    if not torch.version.cuda:
        return f"{build} is built without CUDA, so it cannot use {name}. {cure} {ON_THE_CPU}"
    cause = (
        f"{build} is built for CUDA {torch.version.cuda}, and cannot start it on {name} with driver {cards.driver()}."
    )
    return f"{cause} {cure} {ON_THE_CPU}"


def _cure(card: torch_builds.Capability, installed_cuda: str | None) -> str:
    if not (for_the_card := [build for build in BUILDS if build.runs_on(card)]):
        return "No build of torch that kg runs on supports so old a card. Name only newer ones in CUDA_VISIBLE_DEVICES."
    if not (build := torch_builds.best([card], cards.driver() or 0)):
        oldest = min(each.oldest_driver for each in for_the_card)
        return f"Upgrade the NVIDIA driver to release {oldest} or later, and run `kg doctor`."
    if build.name == f"cu{installed_cuda}".replace(".", ""):
        return "That build suits the card and the driver, so see what `nvidia-smi` says, or restart the machine."
    install = f"-m pip install {build.requirement} --index-url {INDEXES}/{build.name}"
    if build.python not in ("", sysconfig.get_python_version()):
        return (
            f"The build that suits it needs Python {build.python}. Put python{build.python} on the PATH, delete .venv "
            f"and use ./run again. Without ./run, install kg in that Python after `python{build.python} {install}`."
        )
    return f"Install the build that suits it: `{shlex.quote(sys.executable)} {install}`."

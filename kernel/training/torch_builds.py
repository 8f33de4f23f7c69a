"""This module says which build of torch suits an NVIDIA card and its driver.

`./run` runs this file before anything is installed, so it imports only the standard library. It then prints the name of
the build to install, its requirement and its Python, or nothing if the default one will do.
"""

import subprocess
from collections.abc import Sequence
from typing import NamedTuple

INDEXES = "https://download.pytorch.org/whl"

Capability = tuple[int, int]


class Build(NamedTuple):
    name: str
    oldest_card: Capability
    newest_card: Capability
    oldest_driver: int
    release: str
    python: str = ""  # the newest that it is built for, where that is older than kg's own

    @property
    def requirement(self) -> str:
        return f"torch=={self.release}+{self.name}"

    def runs_on(self, card: Capability) -> bool:
        return self.oldest_card <= card <= self.newest_card


DEFAULT = Build("cu132", (7, 5), (99, 0), 580, "2.16.0")  # This is the one on PyPI.
BUILDS = (DEFAULT, Build("cu126", (5, 0), (9, 0), 525, "2.14.1", "3.14"))  # Later releases have no CUDA 12 build.


def best(cards: Sequence[Capability], driver: int) -> Build | None:
    """Return the newest build that suits the driver and the newest card, and of those the one for the most cards."""
    suited = [build for build in BUILDS if driver >= build.oldest_driver and build.runs_on(max(cards))]
    return max(suited, key=lambda build: sum(map(build.runs_on, cards)), default=None)


def has_kernels(card: Capability, architectures: Sequence[str]) -> bool:
    """Return whether a build with these architectures can run on a card.

    Binary code (sm_) runs on later cards of its own generation, and PTX (compute_) on any later card.
    """
    for architecture in architectures:
        kind, _, number = architecture.partition("_")
        built = divmod(int(number.rstrip("af")), 10)
        if number.endswith("a"):  # uses features of exactly that card
            if built == card:
                return True
        elif built <= card and (kind == "compute" or built[0] == card[0]):
            return True
    return False


def for_this_machine() -> Build:
    query = ["nvidia-smi", "--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    try:
        lines = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60).stdout.splitlines()
        rows = [line.split(",") for line in lines]
        cards = [divmod(round(10 * float(capability)), 10) for capability, _ in rows]
        return best(cards, int(rows[0][1].partition(".")[0])) or DEFAULT
    except OSError, subprocess.SubprocessError, ValueError, IndexError:  # There is no card, or no working driver.
        return DEFAULT


if __name__ == "__main__" and (wanted := for_this_machine()) != DEFAULT:
    print(wanted.name, wanted.requirement, wanted.python)

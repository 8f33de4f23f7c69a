"""This package builds the machine half.

Each part reads a few well-known files, and says so when the machine lacks them.
"""

from pathlib import Path

from graphstore.builders.machine import boot, desktop, devices, dpkg, processes, python, systemd
from graphstore.builders.machine.survey import Survey
from graphstore.errors import InputError
from graphstore.graph import GraphBuilder

# The order matters, since each part may refer to the nodes of those before it.
PARTS = {
    "systemd units": systemd.add_units,
    "running daemons": processes.add_daemons,
    "kernel modules": boot.add_modules,
    "storage": devices.add_storage,
    "network interfaces": devices.add_network,
    "desktop": desktop.add_desktop,
    "boot loader or kernel image": boot.add_boot_chain,
}


def add_machine(builder: GraphBuilder, root: Path) -> list[str]:
    """Map the file system at `root`, and return notes on what it lacks."""
    survey = Survey(builder, root)
    notes = []
    if survey.lines(dpkg.STATUS):
        dpkg.add_packages(survey)
    elif survey.live:
        python.add_packages(survey)
        notes.append("This machine has no dpkg, so the graph maps the installed Python packages and their files.")
    else:
        raise InputError(
            f"{root} has no readable {dpkg.STATUS}. Give --root the top of an unpacked Debian or Ubuntu file system."
        )
    lacking = []
    for part, add in PARTS.items():
        before = len(builder.nodes)
        add(survey)
        if len(builder.nodes) == before:
            lacking.append(part)
    if lacking:
        notes.append(f"Not found on this machine, so not in the graph: {'; '.join(lacking)}.")
    survey.drop_unused()
    return notes

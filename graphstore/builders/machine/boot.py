"""This module maps the kernel's modules, and the boot chain from the firmware to the first unit."""

import re
from itertools import pairwise

from graphstore.builders.cluster import Cluster
from graphstore.builders.machine.survey import Survey, binaries_by_name
from graphstore.graph import Relation

LOADERS = {"GRUB": ("boot/grub", "boot/grub2"), "systemd-boot": ("boot/loader", "boot/efi/loader", "efi/loader")}
STAGES = ("firmware", "boot loader", "kernel image", "initramfs", "binary", "unit")
OUT_OF_TREE = re.compile(r"\(\w*O\w*[+-]?\)")  # /proc/modules ends such a module's line with these taint flags.
MODULE_FILE = re.compile(r"lib/modules/.*/([\w-]+)\.ko(?:\.\w+)?|src/([\w-]+)-[^/]+/dkms\.conf")

MODULE = ("kernel module",)
LOADED = Relation("is loaded into", "has loaded", MODULE, ("kernel",))
LOADED_AT_BOOT = Relation("is loaded at boot into", "loads at boot", MODULE, ("kernel",))
BUILT_IN = Relation("is built into", "has built in", MODULE, ("kernel",))
USES = Relation("uses module", "is used by module", MODULE, MODULE)
HANDS_OVER = Relation("hands over to", "takes over from", STAGES, STAGES, hierarchy=True)
SHIPS_IMAGE = Relation("ships kernel image", "is the kernel image of", ("package",), ("kernel image",))


def add_modules(survey: Survey) -> None:
    cluster, known = _modules(survey), known_modules(survey)

    def add(name: str, relation: Relation) -> None:
        if name.replace("-", "_") in known:
            cluster.edge(module(survey, name), relation, kernel(survey))

    for row in survey.rows("proc/modules"):
        add(row[0], LOADED)
        for user in row[3].split(",") if len(row) > 3 else ():
            if {user, row[0]} <= known:
                cluster.edge(module(survey, user), USES, module(survey, row[0]))
    for name in survey.listing("sys/module"):
        if "initstate" not in survey.listing(f"sys/module/{name}"):
            add(name, BUILT_IN)
    lists = [f"etc/modules-load.d/{file}" for file in survey.listing("etc/modules-load.d") if file.endswith(".conf")]
    for file in ("etc/modules", *lists):
        for row in survey.rows(file):
            add(row[0], LOADED_AT_BOOT)


def known_modules(survey: Survey) -> set[str]:
    """Return the modules that the kernel's own tree or a package has. Whoever builds another one chooses its name."""
    if survey.modules is None:
        in_tree = [row[0] for row in survey.rows("proc/modules") if not OUT_OF_TREE.fullmatch(row[-1])]
        built_in = [
            name for name in survey.listing("sys/module") if "initstate" not in survey.listing(f"sys/module/{name}")
        ]
        packaged = [found[1] or found[2] for path in survey.owners if (found := MODULE_FILE.fullmatch(path))]
        survey.modules = {name.replace("-", "_") for name in in_tree + built_in + packaged}
    return survey.modules


def module(survey: Survey, name: str) -> str:
    return _modules(survey).node("kernel module", f"module:{name.replace('-', '_')}")


def kernel(survey: Survey) -> str:
    return _modules(survey).node("kernel", "Linux kernel")


def _modules(survey: Survey) -> Cluster:
    return survey.cluster("system", "kernel", "kernel", "The kernel's lists of modules, in /proc, /sys and /etc.")


def add_boot_chain(survey: Survey) -> None:
    cluster = survey.cluster("system", "boot files", "boot", "The names of the files in /boot and /sys/firmware.")
    files = survey.listing("boot")
    loaders = [name for name, folders in LOADERS.items() if any(map(survey.listing, folders))]
    images = {
        file: package
        for file in files
        if file.startswith(("vmlinuz-", "vmlinux-")) and (package := survey.owner(f"boot/{file}"))
    }
    if not loaders and not images:
        return
    uefi = survey.listing("sys/firmware/efi")
    firmware = [cluster.node("firmware", "UEFI firmware", key="firmware:UEFI")] if uefi else []
    loading = [cluster.node("boot loader", f"{name} boot loader", key=f"boot loader:{name}") for name in loaders]
    binaries = binaries_by_name(survey.builder)
    init = [binaries[name] for name in ("init", "systemd") if name in binaries][:1]
    target = [node.key for node in survey.builder.nodes.values() if "default.target" in (node.name, *node.aliases)]

    def chain(*stages: list[str]) -> None:
        for heads, tails in pairwise(filter(None, stages)):
            for head in heads:
                for tail in tails:
                    cluster.edge(head, HANDS_OVER, tail)

    chain(firmware, loading)
    for file, package in images.items():
        image = cluster.node("kernel image", f"/boot/{file}")
        cluster.edge(package, SHIPS_IMAGE, image)
        initrd = f"initrd.img-{file.partition('-')[2]}"
        early = [cluster.node("initramfs", f"/boot/{initrd}")] if initrd in files else []
        chain(loading or firmware, [image], early, init, target)

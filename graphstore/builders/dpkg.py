"""Installed Debian packages: their relationships, source packages, sections, binaries and config files."""

from pathlib import Path, PurePosixPath

from debian.deb822 import Packages

from graphstore.graph import GraphBuilder, Relation

STATUS = "var/lib/dpkg/status"
BINARY_FOLDERS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/games"}

RELATIONSHIPS = {
    "depends": Relation("depends on", "is needed by"),
    "pre-depends": Relation("pre-depends on", "is needed early by"),
    "recommends": Relation("recommends", "is recommended by"),
    "suggests": Relation("suggests", "is suggested by"),
    "enhances": Relation("enhances", "is enhanced by"),
    "breaks": Relation("breaks", "is broken by"),
    "conflicts": Relation("conflicts with", "is opposed by"),
    "replaces": Relation("replaces", "is replaced by"),
    "provides": Relation("provides", "is provided by"),
}
BUILT_FROM = Relation("is built from", "builds")
IN_SECTION = Relation("is in section", "contains")
SHIPS_BINARY = Relation("ships binary", "is a binary of")
HAS_CONFIG = Relation("has config file", "configures")


def add_packages(builder: GraphBuilder, root: Path) -> None:
    with (root / STATUS).open(encoding="utf-8", errors="replace") as status:
        paragraphs = Packages.iter_paragraphs(status, use_apt_pkg=False)
        installed = [p for p in paragraphs if p.get("Status", "").endswith(" installed")]

    # A name that is neither installed nor provided says nothing about this machine, and is left out.
    keys = {
        p["Package"]: builder.node("package", p["Package"], p.get("Description", "").partition("\n")[0])
        for p in installed
    }
    for package in installed:
        for name in _named(package, "provides"):
            if name not in keys:
                keys[name] = builder.node("virtual package", name)

    for package in installed:
        key = keys[package["Package"]]
        for field, relation in RELATIONSHIPS.items():
            for name in _named(package, field):
                if keys.get(name, key) != key:
                    builder.edge(key, relation, keys[name])
        source = package.get("Source", package["Package"]).split()[0]
        builder.edge(key, BUILT_FROM, builder.node("source package", f"src:{source}"))
        if section := package.get("Section"):
            builder.edge(key, IN_SECTION, builder.node("section", f"section:{section}"))
        for path in _files(root, package):
            if str(PurePosixPath(path).parent) in BINARY_FOLDERS:
                builder.edge(key, SHIPS_BINARY, builder.node("binary", path))
        for line in package.get("Conffiles", "").strip().splitlines():
            if not line.endswith(("obsolete", "remove-on-upgrade")):
                builder.edge(key, HAS_CONFIG, builder.node("config file", line.strip().rsplit(" ", 1)[0]))


def _named(package: Packages, field: str) -> list[str]:
    """Every package that a relationship field names, each alternative included."""
    return [choice["name"] for alternatives in package.relations[field] or [] for choice in alternatives]


def _files(root: Path, package: Packages) -> list[str]:
    info = root / "var/lib/dpkg/info"
    for stem in (f"{package['Package']}:{package.get('Architecture')}", package["Package"]):
        if (listing := info / f"{stem}.list").is_file():
            return listing.read_text(encoding="utf-8", errors="replace").splitlines()
    return []

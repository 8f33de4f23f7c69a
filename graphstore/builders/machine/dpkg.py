"""This module maps installed Debian packages, with their relationships, sources, sections, binaries and configs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from debian.deb822 import Packages, PkgRelation

from graphstore.builders.cluster import Cluster
from graphstore.builders.machine.survey import Survey, unmerged
from graphstore.errors import InputError
from graphstore.graph import Relation

STATUS = "var/lib/dpkg/status"
INSTALLED = (" installed", " triggers-pending", " triggers-awaited")
BINARY_FOLDERS = {"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/games"}

PACKAGE, ANY_PACKAGE = ("package",), ("package", "virtual package")
RELATIONSHIPS = {
    "depends": Relation("depends on", "is needed by", PACKAGE, ANY_PACKAGE),
    "pre-depends": Relation("pre-depends on", "is needed early by", PACKAGE, ANY_PACKAGE),
    "recommends": Relation("recommends", "is recommended by", PACKAGE, ANY_PACKAGE),
    "suggests": Relation("suggests", "is suggested by", PACKAGE, ANY_PACKAGE),
    "enhances": Relation("enhances", "is enhanced by", PACKAGE, ANY_PACKAGE),
    "breaks": Relation("breaks", "is broken by", PACKAGE, ANY_PACKAGE),
    "conflicts": Relation("conflicts with", "is opposed by", PACKAGE, ANY_PACKAGE),
    "replaces": Relation("replaces", "is replaced by", PACKAGE, ANY_PACKAGE),
    "provides": Relation("provides", "is provided by", PACKAGE, ANY_PACKAGE),
}
HOSTILE = {"breaks", "conflicts", "replaces"}  # these hold across architectures, and mostly for old versions only
BUILT_FROM = Relation("is built from", "builds", PACKAGE, ("source package",))
IN_SECTION = Relation("is in section", "contains", PACKAGE, ("section",))
SHIPS_BINARY = Relation("ships binary", "is a binary of", PACKAGE, ("binary",))
HAS_CONFIG = Relation("has config file", "configures", PACKAGE, ("config file",))


def add_packages(survey: Survey) -> None:
    packages = survey.cluster("software", "packages", "dpkg", f"The dpkg database, /{STATUS} and its file lists.")
    binaries, configs = replace(packages, name="binaries"), replace(packages, name="config files")
    installed = _Installed(survey, packages)
    for key, package in installed.by_key.items():
        for field, relation in RELATIONSHIPS.items():
            for tail, declared in installed.related(package, field).items():
                packages.edge(key, relation, tail, attributes={"declared": declared} if declared else {})
        built_from = (package.get("Source") or package["Package"]).split()[0]
        packages.edge(key, BUILT_FROM, packages.node("source package", f"src:{built_from}"))
        if section := package.get("Section"):
            packages.edge(key, IN_SECTION, packages.node("section", f"section:{section}"))
        stem = f"var/lib/dpkg/info/{package['Package']}"
        for path in survey.lines(f"{stem}:{package.get('Architecture')}.list") or survey.lines(f"{stem}.list"):
            survey.owners[unmerged(path)] = key
            if path.rpartition("/")[0] in BINARY_FOLDERS:
                packages.edge(key, SHIPS_BINARY, binaries.node("binary", path))
        for line in package.get("Conffiles", "").strip().splitlines():
            if not line.endswith(("obsolete", "remove-on-upgrade")):
                packages.edge(key, HAS_CONFIG, configs.node("config file", line.strip().rsplit(" ", 1)[0]))


class _Installed:
    """This class holds the installed packages as nodes.

    One of a foreign architecture is NAME:ARCH, as dpkg calls it.
    """

    def __init__(self, survey: Survey, cluster: Cluster) -> None:
        paragraphs = Packages.iter_paragraphs(survey.lines(STATUS), use_apt_pkg=False)
        packages = [p for p in paragraphs if "Package" in p and p.get("Status", "").endswith(INSTALLED)]
        if not packages:
            raise InputError(f"{survey.path(STATUS)} lists no installed package. Is it dpkg's status file, and whole?")
        own = [p for p in packages if p["Package"] == "dpkg"] or packages
        counts = Counter(p.get("Architecture", "all") for p in own)
        self.native: str = max(sorted(counts), key=lambda name: (name != "all", counts[name]))

        self.by_key: dict[str, Packages] = {}
        self.by_name: dict[str, dict[str, str]] = defaultdict(dict)  # name -> architecture -> key
        for package in packages:
            name, architecture = package["Package"], self._architecture(package)
            key = cluster.node(
                "package",
                name if architecture == self.native else f"{name}:{architecture}",
                package.get("Description", "").partition("\n")[0],
                attributes={"version": package.get("Version", "")},
            )
            self.by_key[key], self.by_name[name][architecture] = package, key
        provided = {choice["name"] for p in packages for clause in p.relations["provides"] or () for choice in clause}
        self.virtual = {name: cluster.node("virtual package", name) for name in provided - self.by_name.keys()}

    def related(self, package: Packages, field: str) -> dict[str, str]:
        """Return the nodes that a field names, each with its clause where the bare edge would overstate it."""
        found: dict[str, list[str]] = defaultdict(list)
        for clause in package.relations[field] or ():
            for choice in clause:
                qualified = len(clause) > 1 or (field in HOSTILE and choice["version"])
                for key in self._meant(package, field, choice):
                    found[key].append(PkgRelation.str([clause]) if qualified else "")
        return {key: ", ".join(clauses) if all(clauses) else "" for key, clauses in found.items()}

    def _meant(self, package: Packages, field: str, choice: PkgRelation.ParsedRelation) -> Iterator[str]:
        """A name that is neither installed nor provided says nothing about this machine, and means no node."""
        name, qualifier = choice["name"], choice["archqual"]
        if name in self.virtual:
            yield self.virtual[name]
        builds = self.by_name.get(name, {})
        wanted = self._architecture(package) if qualifier in (None, "any") else qualifier
        for architecture, key in builds.items():
            crosses = qualifier == "any" or (not qualifier and self.by_key[key].get("Multi-Arch") == "foreign")
            fits = architecture == wanted or (crosses and wanted not in builds) or (field in HOSTILE and not qualifier)
            if fits and name != package["Package"]:
                yield key

    def _architecture(self, package: Packages) -> str:
        architecture = str(package.get("Architecture", "all"))
        return self.native if architecture == "all" else architecture

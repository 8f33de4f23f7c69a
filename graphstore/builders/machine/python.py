"""This module maps the installed Python packages and their files, in place of Debian's where there is no dpkg."""

from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from graphstore.builders.machine.survey import Survey
from graphstore.graph import Relation

PACKAGE = ("package",)
REQUIRES = Relation("depends on", "is needed by", PACKAGE, PACKAGE)
CAN_USE = Relation("can use", "is optional for", PACKAGE, PACKAGE)
SHIPS_FILE = Relation("ships file", "is a file of", PACKAGE, ("file",))
SHIPS_COMMAND = Relation("ships command", "is a command of", PACKAGE, ("command",))
LICENSED = Relation("is licensed under", "is the licence of", PACKAGE, ("licence",))
NEEDS_PYTHON = Relation("needs", "is the Python for", PACKAGE, ("python",))
CLASSIFIERS = {
    "Development Status": Relation("has status", "is the status of", PACKAGE, ("development status",)),
    "Intended Audience": Relation("is meant for", "is the audience of", PACKAGE, ("intended audience",)),
    "Topic": Relation("has topic", "is a topic of", PACKAGE, ("topic",)),
}


def add_packages(survey: Survey) -> None:
    cluster = survey.cluster("software", "packages", "python", "The metadata of the installed Python packages.")
    # A package that was installed from a folder or a URL, and not from an index, may be someone's own project.
    published = (d for d in metadata.distributions() if "Name" in d.metadata and not d.read_text("direct_url.json"))
    installed = {canonicalize_name(d.name): d for d in published}
    keys = {name: cluster.node("package", name, _field(d, "Summary")) for name, d in installed.items()}
    for name, distribution in installed.items():
        key = keys[name]
        for line in distribution.requires or []:
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            if (other := keys.get(canonicalize_name(requirement.name), key)) != key:
                needed = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
                cluster.edge(key, REQUIRES if needed else CAN_USE, other)
        for file in distribution.files or []:
            # The top two levels only: torch alone has over 10,000 files.
            if file.suffix == ".py" and len(file.parts) <= 2 and not file.name.startswith("_"):
                cluster.edge(key, SHIPS_FILE, cluster.node("file", file.as_posix()))
        for script in distribution.entry_points.select(group="console_scripts"):
            cluster.edge(key, SHIPS_COMMAND, cluster.node("command", f"bin/{script.name}"))
        if licence := _field(distribution, "License-Expression"):
            cluster.edge(key, LICENSED, cluster.node("licence", licence))
        if versions := _field(distribution, "Requires-Python"):
            cluster.edge(key, NEEDS_PYTHON, cluster.node("python", f"python{versions}"))
        for classifier in distribution.metadata.get_all("Classifier", []):
            group, value = classifier.partition(" :: ")[0], classifier.rpartition(" :: ")[2]
            if group in CLASSIFIERS:
                cluster.edge(
                    key, CLASSIFIERS[group], cluster.node(group.lower(), f"{group.split()[-1].lower()}:{value}")
                )


def _field(distribution: metadata.Distribution, name: str) -> str:
    return str(distribution.metadata.get_all(name, [""])[0])

"""Installed Python packages and their files: the stand-in for a machine without dpkg."""

from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from graphstore.graph import GraphBuilder, Relation

REQUIRES = Relation("depends on", "is needed by")
CAN_USE = Relation("can use", "is optional for")
SHIPS_FILE = Relation("ships file", "is a file of")
SHIPS_COMMAND = Relation("ships command", "is a command of")
LICENSED = Relation("is licensed under", "is the licence of")
NEEDS_PYTHON = Relation("needs", "is the Python for")
CLASSIFIERS = {
    "Development Status": Relation("has status", "is the status of"),
    "Intended Audience": Relation("is meant for", "is the audience of"),
    "Topic": Relation("has topic", "is a topic of"),
}


def add_packages(builder: GraphBuilder) -> None:
    installed = {canonicalize_name(d.name): d for d in metadata.distributions() if "Name" in d.metadata}
    keys = {name: builder.node("package", name, _field(d, "Summary")) for name, d in installed.items()}
    for name, distribution in installed.items():
        key = keys[name]
        for line in distribution.requires or []:
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            if (other := keys.get(canonicalize_name(requirement.name), key)) != key:
                needed = requirement.marker is None or requirement.marker.evaluate({"extra": ""})
                builder.edge(key, REQUIRES if needed else CAN_USE, other)
        for file in distribution.files or []:
            # The top two levels only: torch alone has over 10,000 files.
            if file.suffix == ".py" and len(file.parts) <= 2 and not file.name.startswith("_"):
                builder.edge(key, SHIPS_FILE, builder.node("file", file.as_posix()))
        for script in distribution.entry_points.select(group="console_scripts"):
            builder.edge(key, SHIPS_COMMAND, builder.node("command", f"bin/{script.name}"))
        if licence := _field(distribution, "License-Expression"):
            builder.edge(key, LICENSED, builder.node("licence", licence))
        if versions := _field(distribution, "Requires-Python"):
            builder.edge(key, NEEDS_PYTHON, builder.node("python", f"python{versions}"))
        for classifier in distribution.metadata.get_all("Classifier", []):
            group, value = classifier.partition(" :: ")[0], classifier.rpartition(" :: ")[2]
            if group in CLASSIFIERS:
                builder.edge(key, CLASSIFIERS[group], builder.node(group.lower(), value))


def _field(distribution: metadata.Distribution, name: str) -> str:
    return str(distribution.metadata.get_all(name, [""])[0])

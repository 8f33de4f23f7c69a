"""This module maps systemd's packaged system units: what each needs, their order, and the programs that they start.

It reads the unit files, so it works where systemd is not running. An instance counts as its template, since the
part after the @ is often a user or a device. Of a command line only the program is kept.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from graphstore.builders.machine.survey import Survey, binaries_by_name, unmerged
from graphstore.graph import Relation

FOLDERS = ("lib/systemd/system", "usr/lib/systemd/system", "etc/systemd/system")  # the last wins
TYPES = ("service", "socket", "target", "timer", "path", "mount", "automount", "swap", "slice")
STANDARD_ALIASES = ("default.target", "display-manager.service", "ctrl-alt-del.target")

UNIT = ("unit",)
STARTS_AFTER = Relation("starts after", "starts before", UNIT, UNIT)
WANTS = Relation("wants", "is wanted by", UNIT, UNIT)
REQUIRES = Relation("requires", "is required by", UNIT, UNIT)
ACTIVATES = Relation("activates", "is activated by", UNIT, UNIT)
SETTINGS = {
    "After": STARTS_AFTER,
    "Before": STARTS_AFTER,  # turned round
    "Wants": WANTS,
    "Requires": REQUIRES,
    "Requisite": REQUIRES,
    "BindsTo": Relation("is bound to", "binds", UNIT, UNIT),
    "PartOf": Relation("stops with", "also stops", UNIT, UNIT),
    "Conflicts": Relation("cannot run beside", "is shut out by", UNIT, UNIT),
    "OnFailure": Relation("falls back on", "is the fallback of", UNIT, UNIT),
}
SHIPS_UNIT = Relation("ships unit", "is a unit of", ("package",), UNIT)
RUNS = Relation("runs", "is run by", UNIT, ("binary",))
READS = Relation("reads settings from", "holds settings for", UNIT, ("config file",))

Settings = dict[str, list[str]]


def add_units(survey: Survey) -> None:
    cluster = survey.cluster("system", "systemd units", "systemd", "The machine's systemd unit files.")
    files, aliases = _find(survey)
    keys = {
        name: cluster.node("unit", name, aliases=[alias for alias, real in aliases.items() if real == name])
        for name in files
    }
    keys |= {alias: keys[real] for alias, real in aliases.items() if real in files}
    units = {name: _settings(survey, name, path) for name, path in files.items()}

    enabled = set()
    for head, relation, tail in _links(survey, units):
        if head in keys and tail in keys and keys[head] != keys[tail]:
            cluster.edge(keys[head], relation, keys[tail])
            if relation in (WANTS, REQUIRES):
                enabled.add(keys[tail])

    binaries = binaries_by_name(survey.builder)
    by_path = {unmerged(key.removeprefix("binary:")): key for key in binaries.values()}
    for name, settings in units.items():
        key = keys[name]
        if package := survey.owner(f"{FOLDERS[0]}/{name}"):
            cluster.edge(package, SHIPS_UNIT, key)
        for command in settings["ExecStart"]:
            program = command.split()[0].lstrip("@-:+!|").strip("\"'")
            if binary := by_path.get(unmerged(program)) or binaries.get(program):
                cluster.edge(key, RUNS, binary)
            if key in enabled and settings["Type"][-1:] != ["oneshot"] and (binary or survey.owner(program)):
                survey.daemons.setdefault(program.rpartition("/")[2], set()).add(key)
        for path in settings["EnvironmentFile"]:
            if (config := f"config file:{path.lstrip('-')}") in survey.builder.nodes:
                cluster.edge(key, READS, config)


def _find(survey: Survey) -> tuple[dict[str, str], dict[str, str]]:
    """Return each packaged unit's file, and the unit that each known alias stands for. A masked unit is neither."""
    files: dict[str, str] = {}
    aliases: dict[str, str] = {}
    for folder in FOLDERS:
        for name in survey.listing(folder):
            if not name.endswith(tuple(f".{suffix}" for suffix in TYPES)) or name != _template(name):
                continue
            files.pop(name, None)
            aliases.pop(name, None)
            target = survey.link_name(f"{folder}/{name}")
            if target in ("", name):
                files[name] = f"{folder}/{name}"
            elif target != "null":
                aliases[name] = _template(target)

    def packaged(name: str) -> list[str]:
        return [path for folder in FOLDERS if survey.owner(path := f"{folder}/{name}")]

    def declared(name: str) -> list[str]:
        lines = (line for path in packaged(name) for line in survey.lines(path))
        return [alias for line in lines if line.startswith("Alias=") for alias in line.removeprefix("Alias=").split()]

    return (
        {name: path for name, path in files.items() if packaged(name)},
        {
            name: real
            for name, real in aliases.items()
            if packaged(name) or name in (*STANDARD_ALIASES, *declared(real))
        },
    )


def _settings(survey: Survey, name: str, path: str) -> Settings:
    """Return a unit's settings with its drop-ins. configparser cannot repeat a key, or reset it when it is empty."""
    drop_ins = {
        file: f"{folder}/{name}.d/{file}" for folder in FOLDERS for file in survey.listing(f"{folder}/{name}.d")
    }
    settings: Settings = defaultdict(list)
    for file in (path, *(drop_ins[file] for file in sorted(drop_ins) if file.endswith(".conf"))):
        text = "\n".join(" ".join(row) for row in survey.rows(file)).replace("\\\n", " ")
        for key, value in re.findall(r"^(\w+) ?= ?(.*)$", text, re.MULTILINE):
            if value.strip():
                settings[key].append(value)
            elif key not in SETTINGS:  # systemd lets no drop-in take a dependency away
                settings[key].clear()
    return settings


def _links(survey: Survey, units: dict[str, Settings]) -> Iterator[tuple[str, Relation, str]]:
    for name, settings in units.items():
        for setting, relation in SETTINGS.items():
            for other in map(_template, " ".join(settings[setting]).split()):
                yield (other, relation, name) if setting == "Before" else (name, relation, other)
        stem, _, suffix = name.rpartition(".")
        if suffix in ("socket", "timer", "path"):
            each_connection = settings["Accept"][-1:] in (["yes"], ["true"])
            default = f"{stem.rstrip('@')}@.service" if each_connection else f"{stem}.service"
            yield name, ACTIVATES, _template([default, *settings["Unit"], *settings["Service"]][-1])
    for folder in FOLDERS:
        for entry in survey.listing(folder):
            name, _, suffix = entry.rpartition(".")
            if suffix in ("wants", "requires"):
                for other in survey.listing(f"{folder}/{entry}"):
                    yield _template(name), SETTINGS[suffix.title()], _template(other)


def _template(name: str) -> str:
    return re.sub(r"@.*\.", "@.", name)

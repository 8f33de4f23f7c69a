"""This module maps the desktop sessions and applications that packages install.

A user's own launchers are never read.
"""

import configparser

from graphstore.builders.machine.survey import Survey, binaries_by_name
from graphstore.graph import Relation

FOLDERS = {
    "usr/share/xsessions": ("desktop session", "x11"),
    "usr/share/wayland-sessions": ("desktop session", "wayland"),
    "usr/share/applications": ("application", "app"),
    "etc/xdg/autostart": ("application", "autostart"),
}
ENTRY = ("desktop session", "application")
SHIPS_ENTRY = Relation("ships desktop entry", "is a desktop entry of", ("package",), ENTRY)
LAUNCHES = Relation("launches", "is launched by", ENTRY, ("binary",))


def add_desktop(survey: Survey) -> None:
    cluster = survey.cluster("system", "desktop", "desktop", "The machine's packaged desktop entries.")
    binaries = binaries_by_name(survey.builder)
    for folder, (kind, prefix) in FOLDERS.items():
        for file in survey.listing(folder):
            if file.endswith(".desktop") and (package := survey.owner(f"{folder}/{file}")):
                key = cluster.node(kind, f"{prefix}:{file.removesuffix('.desktop')}")
                cluster.edge(package, SHIPS_ENTRY, key)
                if binary := binaries.get(_program(survey.lines(f"{folder}/{file}"))):
                    cluster.edge(key, LAUNCHES, binary)


def _program(lines: list[str]) -> str:
    entry = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        entry.read_file(lines)
    except configparser.Error:
        return ""
    words = entry.get("Desktop Entry", "Exec", fallback="").split()
    return next((word.strip('"').rpartition("/")[2] for word in words if word != "env" and "=" not in word), "")

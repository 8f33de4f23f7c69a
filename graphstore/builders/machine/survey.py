"""One reading of a machine: its files, seen from its own root, and the graph that they go into."""

import os
import re
from functools import cached_property
from pathlib import Path, PurePosixPath

from graphstore.builders.cluster import Cluster
from graphstore.graph import GraphBuilder
from graphstore.records import MACHINE

MOST_LINKS = 40  # as in Linux
PEOPLE = range(1000, 60000)  # the user ids of people, as against services
ADDRESS = re.compile(r"\d{1,3}(\.\d{1,3}){3}|([0-9a-f]{2}[:-]?){6}", re.IGNORECASE)


class Survey:
    def __init__(self, builder: GraphBuilder, root: Path) -> None:
        self.builder, self.root = builder, root.resolve()
        self.live = self.root == Path(self.root.anchor)
        self.owners: dict[str, str] = {}  # each packaged file's package, by `unmerged` path
        self.daemons: dict[str, set[str]] = {}  # each program that should stay up, with the units that start it

    def cluster(self, region: str, name: str, source: str, citation: str) -> Cluster:
        return Cluster(self.builder, MACHINE, region, name, self.builder.source(source, citation))

    def path(self, inside: str) -> Path:
        """Where a path of the mapped machine is. Its links are followed as it would follow them, never out of it."""
        done: list[str] = []
        left, links = inside.split("/")[::-1], 0
        while left:
            part = left.pop()
            if part == "..":
                del done[-1:]
            elif target := _link(self.root.joinpath(*done, part)):
                if (links := links + 1) > MOST_LINKS:
                    return Path(os.devnull)
                done = [] if target.startswith("/") else done
                left += target.split("/")[::-1]
            elif part not in ("", "."):
                done.append(part)
        return self.root.joinpath(*done)

    def lines(self, inside: str) -> list[str]:
        """A file that is absent, or that only root may read, has no lines."""
        path = self.path(inside)
        try:
            return path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path.is_file() else []
        except OSError:
            return []

    def rows(self, inside: str) -> list[list[str]]:
        """The words of each line that is not blank or a comment."""
        return [words for line in self.lines(inside) if (words := line.split()) and words[0][0] not in "#;"]

    def listing(self, inside: str) -> list[str]:
        try:
            return sorted(entry.name for entry in self.path(inside).iterdir() if entry.name.isprintable())
        except OSError:
            return []

    def link_name(self, inside: str) -> str:
        """The last part of what a symbolic link points at; empty for anything else."""
        folder, _, name = inside.rpartition("/")
        return PurePosixPath(_link(self.path(folder) / name)).name

    def owner(self, inside: str) -> str | None:
        return self.owners.get(unmerged(inside))

    def is_private(self, name: str) -> bool:
        """Whether a name that someone chose on this machine holds a user name, its host name or an address."""
        return bool(ADDRESS.search(name)) or any(known in name.casefold() for known in self._identities)

    @cached_property
    def _identities(self) -> set[str]:
        accounts = [line.split(":") for line in self.lines("etc/passwd")]
        names = [row[0] for row in accounts if len(row) > 2 and row[2].isdecimal() and int(row[2]) in PEOPLE]
        hosts = [row[0].partition(".")[0] for row in self.rows("etc/hostname") + self.rows("proc/sys/kernel/hostname")]
        return {name.casefold() for name in names + hosts + self.listing("home") if name}

    def drop_unused(self) -> None:
        """Remove the nodes that nothing turned out to touch, and the sources that gave nothing."""
        graph = self.builder.build()
        for node in set(range(len(graph.nodes))) - set(graph.edges[:, [0, 2]].ravel().tolist()):
            del self.builder.nodes[graph.nodes[node].key]
        cited = {key for node in self.builder.nodes.values() for key in node.sources}
        for key in self.builder.sources.keys() - cited.union(*(claim.sources for claim in graph.claims)):
            del self.builder.sources[key]


def unmerged(path: str) -> str:
    """One spelling for /usr/lib/x and /lib/x, which are one file on most machines."""
    return path.lstrip("/").removeprefix("usr/")


def binaries_by_name(builder: GraphBuilder) -> dict[str, str]:
    """The key of each binary, by its file name."""
    return {key.rpartition("/")[2]: key for key in sorted(builder.nodes) if key.startswith("binary:")}


def _link(path: Path) -> str:
    try:
        return str(path.readlink())
    except (OSError, ValueError):
        return ""

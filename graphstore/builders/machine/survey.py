"""A survey is one reading of a machine: its files, seen from its own root, and the graph that they go into.

A name that someone chose on the machine may be a person's, a host's or an address, and no rule finds all of those. So a
name is kept only if it is known to be impersonal: a package ships it, the kernel made it up, or a standard fixes it.
"""

import os
from pathlib import Path, PurePosixPath

from graphstore.builders.cluster import Cluster
from graphstore.graph import GraphBuilder
from graphstore.records import MACHINE

MOST_LINKS = 40  # as in Linux


class Survey:
    def __init__(self, builder: GraphBuilder, root: Path) -> None:
        self.builder, self.root = builder, root.resolve()
        self.live = self.root == Path(self.root.anchor)
        self.owners: dict[str, str] = {}  # each packaged file's package, by `unmerged` path
        self.daemons: dict[str, set[str]] = {}  # each program that should stay up, with the units that start it
        self.modules: set[str] | None = None  # `boot.known_modules` works these out once.

    def cluster(self, region: str, name: str, source: str, citation: str) -> Cluster:
        return Cluster(self.builder, MACHINE, region, name, self.builder.source(source, citation))

    def path(self, inside: str) -> Path:
        """Return where a path of the mapped machine is. Its links are followed, but never out of its root."""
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
        """Return the words of each line that is not blank or a comment."""
        return [words for line in self.lines(inside) if (words := line.split()) and words[0][0] not in "#;"]

    def listing(self, inside: str) -> list[str]:
        try:
            return sorted(entry.name for entry in self.path(inside).iterdir() if entry.name.isprintable())
        except OSError:
            return []

    def link_name(self, inside: str) -> str:
        """Return the last part of what a symbolic link points at, or "" for anything else."""
        folder, _, name = inside.rpartition("/")
        return PurePosixPath(_link(self.path(folder) / name)).name

    def owner(self, inside: str) -> str | None:
        """Return the key of the package that ships a file."""
        return self.owners.get(unmerged(inside))

    def drop_unused(self) -> None:
        """Remove the nodes that nothing turned out to touch, and the sources that gave nothing."""
        graph = self.builder.build()
        for node in set(range(len(graph.nodes))) - set(graph.edges[:, [0, 2]].ravel().tolist()):
            del self.builder.nodes[graph.nodes[node].key]
        cited = {key for node in self.builder.nodes.values() for key in node.sources}
        for key in self.builder.sources.keys() - cited.union(*(claim.sources for claim in graph.claims)):
            del self.builder.sources[key]


def unmerged(path: str) -> str:
    """Return one spelling for /usr/lib/x and /lib/x, which are one file on most machines."""
    return path.lstrip("/").removeprefix("usr/")


def binaries_by_name(builder: GraphBuilder) -> dict[str, str]:
    """Return the key of each binary, by its file name."""
    return {key.rpartition("/")[2]: key for key in sorted(builder.nodes) if key.startswith("binary:")}


def _link(path: Path) -> str:
    try:
        return str(path.readlink())
    except OSError, ValueError:
        return ""

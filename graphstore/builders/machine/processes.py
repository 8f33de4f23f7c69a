"""This module maps the running daemons, by name.

Most processes come and go, and would change the hash of an unchanged machine. So one counts only if it is init or
a child of init, has no terminal, and is named for the program of an enabled service or for a packaged binary in sbin.
Shells and interpreters never count: kg's own worker is one.
"""

import re

import psutil

from graphstore.builders.machine.survey import Survey, binaries_by_name
from graphstore.graph import Relation

INTERPRETER = re.compile(r"((ba|da|z)?sh|python|perl|ruby|node|env|sleep)[\d.]*")
INIT = "systemd"

PROCESS = ("process",)
EXECUTES = Relation("executes", "is running as", PROCESS, ("binary",))
STARTED_BY = Relation("is started by", "starts", PROCESS, ("unit",))


def add_daemons(survey: Survey) -> None:
    if not survey.live:
        return
    cluster = survey.cluster("system", "processes", "processes", "The machine's process table.")
    binaries = binaries_by_name(survey.builder)
    for process in psutil.process_iter(["name", "ppid", "terminal"]):
        name = process.info["name"] or ""
        if 1 not in (process.pid, process.info["ppid"]) or process.info["terminal"] or INTERPRETER.fullmatch(name):
            continue
        binary, units = binaries.get(name, ""), survey.daemons.get(name, ())
        if units or "/sbin/" in binary or (binary and name == INIT):
            key = cluster.node("process", f"process:{name}", key=f"process:{name}")
            if binary:
                cluster.edge(key, EXECUTES, binary)
            for unit in units:
                cluster.edge(key, STARTED_BY, unit)

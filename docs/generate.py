"""Writes the command and spec references from the code: `just docs`. A test fails when they are out of date."""

import inspect
import json
from pathlib import Path

import typer

from graphstore.controls import offered
from kernel.mechanisms import MECHANISMS
from kernel.metrics import METRICS
from kernel.retrievers import RETRIEVERS
from kernel.specs import spec
from kernel.systems import OWN_SYSTEM, SYSTEMS
from kernel.tasks import TASKS
from kg.cli import app

NOTICE = "<!-- Written by docs/generate.py from the code. -->"
ABOUT_COMMANDS = """\
The database is `--db`, else `$KG_DB`, else the nearest `experiments.sqlite` in this folder or above. Data goes to
stdout, as JSON with `--json`, and progress to stderr. Exit codes: 0 done, 1 the work failed, 2 bad usage or input,
3 a required hypothesis was not cleanly supported, 124 a wait timed out, 130 Ctrl-C."""
ABOUT_SPECS = """\
A spec is a TOML file, and [Experiments](experiments.md) explains its parts. Only `id`, `task` and `arms` have no
default. `[profiles.NAME]` holds overrides, which `--profile NAME` registers as the experiment `ID.NAME`; there,
`false` removes an arm or a hypothesis. `[data]` marks a spec that runs on a published set: `about` says what the folder
that `--data` names must hold, and `graph` is the file in it to import."""
ABOUT_ARMS = """\
An arm also takes the keys of `[train]`; its mechanism's keys; `like = "ARM"`, to start from another arm; and
`sweep = { layers = [[2], [15]] }`, which makes one arm for each value, named like `NAME.layers-15`."""
SHARED_OPTIONS = ("--db", "--json", "--help")


def cell(text):
    return " ".join(str(text or "").split()).replace("|", "\\|")


def table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]) if rows else ""


def commands(command, name):
    if hasattr(command, "commands"):
        for word, child in command.commands.items():
            yield from commands(child, f"{name} {word}")
        return
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    options = [p for p in command.params if p.param_type_name == "option"]
    shared = [f"{p.opts[0]} {p.metavar or p.name.upper()}" for p in options if p.required]
    shared += [f"[{p.opts[0]}]" for p in options if p.opts[0] in SHARED_OPTIONS]
    yield f"## {name}"
    yield f"`{' '.join([name, *((p.metavar or p.name).upper() for p in arguments), *shared])}`"
    yield inspect.cleandoc(command.help)
    rows = [[f"`{cell(p.metavar or p.name.upper())}`", cell(p.help)] for p in arguments if p.help]
    for option in (option for option in options if option.opts[0] not in SHARED_OPTIONS):
        default = f" Default: `{option.default}`." if option.default not in (None, False, "") else ""
        names = ", ".join(option.opts + option.secondary_opts)
        rows.append([f"`{cell(f'{names} {option.metavar or str()}')}`", cell(option.help) + default])
    yield table(["takes", "meaning"], rows)


def keys(kind, without=()):
    rows = []
    for key, field in kind.model_fields.items():
        if key not in without:
            default = "required" if field.is_required() else field.get_default(call_default_factory=True)
            shown = default if field.is_required() else "" if default is None else f"`{json.dumps(default)}`"
            rows.append([f"`{key}`", shown, cell(field.description)])
    return table(["key", "default", "meaning"], rows)


def spec_sections():
    yield keys(
        spec.Spec,
        without=("backbone", "features", "task", "train", "arms", "hypotheses", "traits", "metric_traits", "method"),
    )
    for name, kind in {"backbone": spec.Backbone, "features": spec.Features, "train": spec.Train}.items():
        yield from (f"## [{name}]", keys(kind))
    yield "## [task]"
    for name, kind in TASKS.items():
        yield from (f'### kind = "{name}"', keys(kind, without=["kind"]))
    yield from ("## [arms.NAME]", keys(spec.Arm, without=("train", "options", "retrieval", "traits")))
    yield from (
        ABOUT_ARMS,
        table(["control", "meaning"], [[f"`{k}`", c.description] for k, c in offered().items()]),
    )
    for name, kind in ({name: each.Options for name, each in MECHANISMS.items()} | {"text": spec.Text}).items():
        yield from (f'### mechanism = "{name}"', keys(kind))
    for name, retriever in RETRIEVERS.items():
        yield from (f'### retriever = "{name}"', keys(retriever.Options))
    for name, system in (SYSTEMS | {"FILE.py:FUNCTION": OWN_SYSTEM}).items():
        if system.Options.model_fields:
            yield f'### system = "{name}"'
            yield from (system.also_takes, keys(system.Options))
    yield from ("## [hypotheses.NAME]", keys(spec.Hypothesis))
    yield table(["metric", "meaning"], [[f"`{name}`", metric.description] for name, metric in METRICS.items()])


def pages():
    parts = {
        "commands.md": ["# Commands", NOTICE, ABOUT_COMMANDS, *commands(typer.main.get_command(app), "kg")],
        "spec.md": ["# Spec reference", NOTICE, ABOUT_SPECS, *spec_sections()],
    }
    return {name: "\n\n".join(filter(None, each)) + "\n" for name, each in parts.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        (Path(__file__).parent / name).write_text(text, encoding="utf-8")

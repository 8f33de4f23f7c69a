"""Asking before a command deletes something."""

import sys

import typer

from graphstore.errors import InputError
from jobs.wording import printable
from kg.output import say

GIVE_BACK = "`kg db gc` gives the disk space back."


def confirm(question: str, consequence: str, yes: bool) -> None:
    """Return only if the user agrees. Input from a pipe is no answer, since it may be meant for something else."""
    if yes:
        return
    say(consequence)
    if not sys.stdin.isatty():
        raise InputError(f"{question} There is no terminal to ask at, so nothing was changed. Add --yes to go ahead.")
    if not typer.confirm(printable(question), err=True):
        say("Nothing was changed.")
        raise typer.Exit(1)

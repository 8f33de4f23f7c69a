import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from graphstore.errors import InputError
from jobs.numbers import valid_json
from jobs.reports import replies
from jobs.wording import counted
from kernel.asking.reply import Reply
from kernel.failures import ExternalError
from kg.options import Db, ExperimentId, Json, database
from kg.output import say, show, show_json, show_table

if TYPE_CHECKING:
    from kernel.systems.system import TrainedRun

MOST_PATHS = 20
LEAST_SCORE = 0.01  # of a node that is no answer, for the table of nodes to tell anything more


def ask(
    experiment: ExperimentId,
    arm: Annotated[str, typer.Argument(metavar="ARM")],
    question: Annotated[
        str | None,
        typer.Argument(
            metavar="[QUESTION]", help='Put a node\'s name in "quotes" to be exact. Default: one a line, from stdin.'
        ),
    ] = None,
    graph: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Answer from this graph or snapshot. Default: the experiment's frozen one."),
    ] = None,
    seed: Annotated[int | None, typer.Option(help="Default: the experiment's first.")] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Ask a trained run, and get every answer with its path and sources, or the reason why there is none.

    With no question, it keeps the model loaded and answers one a line. --json then prints one object a line.
    """
    with database(db) as store:
        from jobs.ledger import trained

        run = trained.load(store, experiment, arm, seed, graph=graph)
    for notice in run.notices:
        say(notice)
    if question is None:
        _answer_each_line(run, as_json=as_json)
    else:
        (show_json if as_json else _show)(run.ask(question))


def _answer_each_line(run: TrainedRun, *, as_json: bool) -> None:
    """A question that fails does not end the others, but it does decide the exit code."""
    code = 0
    for question in filter(None, map(str.strip, _typed() if sys.stdin.isatty() else _piped())):
        try:
            reply = run.ask(question)
        except (InputError, ExternalError) as error:
            code = 2 if isinstance(error, InputError) else 1
            say(f"kg: {error}")
            if as_json:
                show(valid_json({"question": question, "error": str(error)}))
            continue
        if as_json:
            show(valid_json(reply))
            continue
        if not sys.stdin.isatty():
            _show_entry("Question", question)
        _show(reply)
        show()
    raise typer.Exit(code)


def _typed() -> Iterator[str]:
    import readline  # noqa: F401  # which gives `input` editing keys and a history

    say("Type a question and press Enter. Ctrl-D ends.")
    with suppress(EOFError):
        while True:
            yield input("? " if sys.stdout.isatty() else "")


def _piped() -> Iterator[str]:
    return (line.decode("utf-8-sig", errors="replace") for line in sys.stdin.buffer)


def _show_entry(title: str, text: str) -> None:
    show(f"{title + ':' if title else '':<11}{text}".replace("\n", " "))


def _show(reply: Reply) -> None:
    answers, others = reply["answers"], len(reply["support"][MOST_PATHS:])
    if reply["abstained"]:
        _show_entry("No answer", reply["reason"])
    else:
        _show_entry("Answers" if len(answers) > 1 else "Answer", ", ".join(answers))
    if suggestion := replies.suggestion(reply):
        _show_entry("", suggestion)
    _show_entry("Graph on", replies.said(reply))
    _show_entry("Graph off", reply["answer_without_graph"])
    _show_entry("Linked", ", ".join(reply["linked"]) or "nothing")
    # A debated answer goes first, so that it is never among those whose paths are left out.
    for entry in replies.grounds(reply, sorted(reply["support"], key=lambda each: not each["debated"])[:MOST_PATHS]):
        _show_entry(*entry)
    if others:
        _show_entry("More", f"--json has the paths and sources of {counted(others, 'other answer')}.")
    if answers and any(node["score"] >= LEAST_SCORE and node["name"] not in answers for node in reply["nodes"]):
        show()
        show_table(["node", reply["ranked_by"]], ([node["name"], f"{node['score']:.3f}"] for node in reply["nodes"]))

"""The `kg` command. Data goes to stdout and progress to stderr.

Exit codes: 0 done, 1 the work failed, 2 bad usage or input, 3 a required hypothesis was not supported.
"""

import sys

import typer

from graphstore.errors import InputError
from jobs.queueing.worker import WorkerError
from kg import options
from kg.commands import demo, exp, graph, jobs, worker
from kg.output import say

app = typer.Typer(
    help="Does a knowledge graph do real work inside a language model? Start with `kg demo`.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.callback()(options.before_any_command)
app.command()(demo.demo)
for name, group in {"graph": graph, "exp": exp, "jobs": jobs, "worker": worker}.items():
    app.add_typer(group.app, name=name, no_args_is_help=True)


def main() -> None:
    try:
        app(prog_name="kg")
    except (InputError, WorkerError) as error:
        say(f"kg: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)

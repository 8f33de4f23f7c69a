from typing import Annotated, cast, get_args

import typer

from graphstore.errors import InputError, suggestion
from kg.options import Json
from kg.output import say, show_json, show_table

app = typer.Typer(help="Try language models on this device.")


@app.command()
def check(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Hub names or folders.")],
    precision: Annotated[str, typer.Option(metavar="P,P", help="Which to try.")] = "bf16,fp16,fp32",
    as_json: Json = False,
) -> None:
    """Compare models' memory, training speed and numerical stability at each precision."""
    from kernel.engine.trial import trial
    from kernel.specs.spec import Precision

    precisions = cast(list[Precision], precision.lower().split(","))
    for unknown in set(precisions) - set(get_args(Precision)):
        raise InputError(f"--precision: there is no {unknown!r}. {suggestion(unknown, get_args(Precision))}")
    rows = []
    for model in models:
        say(f"Trying {model}.")
        rows += trial(model, precisions)
    if as_json:
        show_json(rows)
        return
    say(f"On {rows[0]['device']}. fp16 overflows above 65,504.")
    columns = {
        "memory_bytes": (1e9, ".2f"),
        "tokens_per_second": (1, ",.0f"),
        "loss": (1, ".3f"),
        "largest_activation": (1, ",.0f"),
    }
    show_table(
        ["model", "precision", "GB", "tokens/s", "loss", "largest activation", "verdict"],
        (
            [
                row["model"],
                row["precision"],
                *(format(row[key] / unit, form) if key in row else "" for key, (unit, form) in columns.items()),
                row["verdict"],
            ]
            for row in rows
        ),
    )

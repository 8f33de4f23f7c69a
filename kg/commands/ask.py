from typing import Annotated

import typer

from kg.options import Db, ExperimentId, Json, database
from kg.output import show, show_json, show_table


def ask(
    experiment: ExperimentId,
    arm: Annotated[str, typer.Argument(metavar="ARM")],
    question: Annotated[str, typer.Argument(metavar="QUESTION", help='Put a node\'s name in "quotes" to be exact.')],
    seed: Annotated[int | None, typer.Option(help="Default: the experiment's first.")] = None,
    db: Db = None,
    as_json: Json = False,
) -> None:
    """Answer a question with a trained run, with the graph on and off, and show the evidence."""
    with database(db) as store:
        from jobs.ledger import trained

        reply = trained.load(store, experiment, arm, seed).ask(question)
    if as_json:
        show_json(reply)
        return
    show(f"Graph on:  {reply['answer']}")
    show(f"Graph off: {reply['answer_without_graph']}")
    unchanged = ", so the graph adds nothing" * (reply["answer"] == reply["answer_without_graph"])
    show(f"Linked:    {', '.join(reply['linked']) or f'nothing{unchanged}'}")
    if reply["path"]:
        show(
            f"Path:      {reply['path'][0][0]}"
            + "".join(f" —{relation}→ {tail}" for _, relation, tail in reply["path"])
        )
    if reply["nodes"]:
        show()
        show_table(["node", reply["ranked_by"]], ([node["name"], f"{node['score']:.3f}"] for node in reply["nodes"]))

"""These dialogs share, export, import, annotate, archive and remove, and give back disk space."""

from pathlib import Path

from graphstore.storage import snapshots
from jobs.ledger import notes
from jobs.removal import gc, graphs, pilots
from jobs.reports import sentences
from jobs.reports.summary_types import ListedExperiment
from jobs.sharing import run_folders
from jobs.wording import listed
from tui import operations
from tui.base_app import BaseApp
from tui.dialogs import ChoiceDialog, ConfirmDialog, InputDialog

GIVE_BACK = "C, in Experiments, gives the disk space back."


async def add_note(app: BaseApp, row: ListedExperiment) -> None:
    if text := await app.ask(InputDialog(f"Note on {row['id']}", "It is dated, and is outside the frozen record.")):
        await app.store.call(notes.add, row["id"], text)


async def delete_note(app: BaseApp, row: ListedExperiment) -> None:
    if not (rows := {str(note["number"]): [sentences.dated(note), note["text"]] for note in row["notes"]}):
        app.show_message(f"{row['id']} has no notes.", "warning")
        return
    if not (number := await app.ask(ChoiceDialog("Delete which note?", ["date", "note"], rows))):
        return
    if await app.ask(ConfirmDialog("Delete this note?", rows[number][1])):
        await app.store.call(notes.delete, row["id"], int(number))


async def edit_tags(app: BaseApp, row: ListedExperiment) -> None:
    advice = "Put spaces between them. In the filter, #TAG lists the experiments that have a tag."
    if (typed := await app.ask(InputDialog(f"Tags of {row['id']}", advice, " ".join(row["tags"])))) is not None:
        tags = typed.replace(",", " ").split()
        await app.store.call(notes.tag, row["id"], tags, [each for each in row["tags"] if each not in tags])


async def toggle_archived(app: BaseApp, row: ListedExperiment) -> None:
    if row["archived_at"]:
        await app.store.call(notes.archive, [row["id"]], archived=False)
    elif await app.ask(ConfirmDialog(f"Archive {row['id']}?", notes.ARCHIVING)):
        await app.store.call(notes.archive, [row["id"]])


async def remove_pilots(app: BaseApp, names: list[str]) -> None:
    await app.store.call(pilots.check, names)
    if await app.ask(ConfirmDialog(f"Remove {listed(names)}?", pilots.CONSEQUENCE)):
        await app.store.call_in_child(pilots.remove, names)
        app.show_message(f"Removed {listed(names)}. {GIVE_BACK}")


async def remove_graph(app: BaseApp) -> None:
    rows = {each["name"]: [each["name"], f"{each['edges']:,}"] for each in await app.store.call(snapshots.listing)}
    if not rows:
        app.show_message("There is no graph to remove.", "warning")
    elif name := await app.ask(ChoiceDialog("Remove which graph?", ["name", "edges"], rows)):
        consequence = await app.store.call(graphs.consequence, name)
        if await app.ask(ConfirmDialog(f"Remove the graph {name}?", consequence)):
            await app.store.call_in_child(graphs.remove, name)
            app.show_message(f"Removed {name}. {GIVE_BACK}")


async def collect_garbage(app: BaseApp) -> None:
    found = gc.described(await app.store.call(gc.find))
    if not found or await app.ask(ConfirmDialog("Give back disk space?", f"This deletes {found}.")):
        app.show_message(gc.outcome(await app.store.call_in_child(gc.collect)))


async def share(app: BaseApp, row: ListedExperiment) -> None:
    name, advice = row["id"], "The file holds its whole graph, and its questions, scores, notes and trained weights."
    if typed := await app.ask(InputDialog(f"Share {name} as", advice, f"{name}.kgx")):
        if (path := Path(typed).expanduser()).is_file() and not await app.ask(
            ConfirmDialog(f"Replace {path.name}?", "A file of that name exists.")
        ):
            return
        app.show_message(await app.store.call_in_child(operations.share, name, path))


async def export_weights(app: BaseApp, row: ListedExperiment) -> None:
    runs = await app.store.call(run_folders.exportable, name := row["id"])
    rows = {str(place): [arm, str(seed)] for place, (arm, seed) in enumerate(runs)}
    if not (place := await app.ask(ChoiceDialog("Export which run's weights?", ["arm", "seed"], rows))):
        return
    arm, seed = runs[int(place)]
    offered = run_folders.default_name(name, arm, seed)
    if typed := await app.ask(InputDialog("Into which folder?", run_folders.CONTENTS, offered)):
        app.show_message(f"Writing {typed}. You can carry on.")
        await app.store.call_in_child(run_folders.export, name, Path(typed).expanduser(), arm, seed)
        app.show_message(f"Wrote {typed}. kg.attach(model, folder) puts it in a transformers model.")


async def import_file(app: BaseApp) -> None:
    advice = "Name a file that `kg exp share` wrote. It is verified first, and no code in it is run."
    if not (typed := await app.ask(InputDialog("Import an experiment", advice))):
        return
    new_id: str | None = None
    while True:
        app.show_message(f"Checking {Path(typed).name}. You can carry on.")
        outcome = await app.store.call_in_child(operations.import_file, Path(typed).expanduser(), new_id)
        if not outcome.id_is_taken:
            break
        if not (new_id := await app.ask(InputDialog(f"The id {outcome.id} is taken", "Give this one another."))):
            return
    app.show_message(outcome.message)


ON_ONE = {
    "note": add_note,
    "delete_note": delete_note,
    "tags": edit_tags,
    "archive": toggle_archived,
    "share": share,
    "weights": export_weights,
}

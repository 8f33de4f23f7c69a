import typer

from jobs.demo import prepare
from jobs.queueing import queue, worker
from jobs.reports import summaries
from kg.options import Db, Json, database
from kg.output import say, show, show_json
from kg.results import show_experiment
from kg.waiting import follow

NEXT = """
Try next:
  kgtui                               curves, results and the graph
  kg ask quickstart core QUESTION     such as 'What does apt depend on?'
  kg exp list                         the built-in studies
  kg exp new mine --from quickstart   a spec of your own, for `kg jobs submit mine.toml --wait`"""


def demo(db: Db = None, as_json: Json = False) -> None:
    """Map this machine, run the quickstart experiment and print its verdicts."""
    with database(db, create=True) as store:
        experiment = prepare(store, say)
        job = queue.submit(store, experiment.id)
        if job.state in queue.OPEN:
            worker.start(store)
            say(f"Job {job.id} is queued in {store.path}. Run `kgtui` in another terminal to watch its curves.")
        if not follow(store, job.id):
            raise typer.Exit(1)
        summary = summaries.show(store, experiment.id)
    if as_json:
        show_json(summary)
    else:
        show_experiment(summary)
        show(NEXT)

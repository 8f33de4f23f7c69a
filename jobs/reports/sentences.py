"""These sentences describe an experiment in the same words in the terminal, in reports and in LaTeX."""

from collections import Counter

from jobs.ledger.experiments import CEILING, QuestionFileSummary, QuestionSetSummary
from jobs.ledger.notes import Annotations, Note
from jobs.reports.summaries import runs_of
from jobs.reports.summary_types import Check, ExperimentSummary
from jobs.wording import capitalised, counted, listed, metric_title, topic_entities
from kernel.metrics import KNOWN, MAIN, METRICS, UNSEEN, under
from kernel.specs.stored import StoredSpec

REQUEST_COUNTS = ("requests", "sent_tokens", "received_tokens")


def title_of(summary: ExperimentSummary, metric: str) -> str:
    known = under(summary["spec"]["method"]).get(metric)
    return (summary["questions"]["free"] and known.free_title) or known.title if known else metric_title(metric)


def caption(summary: ExperimentSummary, metric: str) -> str:
    questions, title = summary["questions"], capitalised(title_of(summary, metric))
    if metric in METRICS and METRICS[metric].measures_channel:
        return f"{title} after training"
    if metric == UNSEEN:
        unseen = counted(questions["unseen"], f"{summary['split']} question")
        return f"{capitalised(title_of(summary, MAIN))} on the {unseen} whose answer training never gave to their path"
    asked = counted(questions["count"], f"{summary['split']} question")
    return f"{title} on {asked} about {topic_entities(questions['sources'])}"


def bounds(summary: ExperimentSummary) -> list[str]:
    """Say what the main score can be held against: what needs no model, and how far the graph reaches."""
    found = summary["baselines"]
    parts = [f"chance {found['chance']:.3f}"] if found["chance"] is not None else []
    parts += [f"best shortcut {score:.3f} ({name})" for name, score in found["shortcuts"].items()][:1]
    parts += [f"ceiling {found['ceiling']:.3f} ({CEILING})"] if found["ceiling"] is not None else []
    return [f"With no model: {'; '.join(parts)}."] * bool(parts) + _ceilings(summary) + reach(summary["questions"])


def _ceilings(summary: ExperimentSummary) -> list[str]:
    """Say how much each model knows of the step that is left to it."""
    spec = summary["spec"]
    shares = {
        arm["model"] or spec["backbone"]["model"]: mean[KNOWN]
        for name, arm in spec["arms"].items()
        if KNOWN in (mean := summary["arms"][name]["mean"])
    }
    said = listed([f"{model} scores {share:.3f}" for model, share in shares.items()])
    return [f"The ceiling: with each bridge simply named, {said}."] if shares else []


def reach(found: QuestionSetSummary | Check) -> list[str]:
    """Say how many questions link to the graph, how long their paths are, and how many answers a subgraph holds."""
    linked, coverage, said = found.get("linked"), found.get("coverage"), []
    if linked is None:  # under method 1, coverage meant something else
        return [] if coverage is None else [f"Of the graph's questions, {coverage:.0%} fit in the retrieved nodes."]
    said.append(f"Linking rate: {linked:.1%} of the questions name a node.")
    if coverage is not None:
        said.append(f"Retrieval coverage: spreading activation holds an answer for {coverage:.1%}.")
    if hops := [f"{counted(int(count), 'hop')} for {share:.0%}" for count, share in found.get("hops", {}).items()]:
        said.append(f"The shortest path that gives the answers has {', '.join(hops)}.")
    if hidden := found.get("hidden_edges"):
        said.append(f"The graph's {hidden:,} validation and test edges are hidden from questions and retrieval.")
    return said


def design(spec: StoredSpec) -> str:
    runs = f"{counted(len(spec['arms']), 'arm')} × {counted(len(spec['seeds']), 'seed')}"
    modelled = any(arm["traits"]["uses_model"] for arm in spec["arms"].values())
    return f"{runs}{' of ' + spec['backbone']['model'] if modelled else ''}, on {spec['traits']['questions']}"


def question_file(found: QuestionFileSummary) -> str:
    """Say how a user's own questions fit the graph."""
    shared = [
        f"{splits} share {counted(each['questions'], 'question')} and {topic_entities(each['sources'])}"
        for splits, each in found["overlap"].items()
        if any(each.values())
    ]
    said = [
        f"{found['linked']:,} of the file's {counted(found['questions'], 'question')} link to the graph, and "
        f"{found['answers_that_are_nodes']:,} of its {counted(found['answers'], 'answer')} are nodes.",
        f"{capitalised('; '.join(shared)) or 'The splits share no question or topic entity'}.",
    ]
    if dropped := found.get("repeats_dropped"):
        said.append(f"Dropped from train or dev, since a later split repeats them: {counted(dropped, 'question')}.")
    if unanswered := found.get("unanswered"):
        said.append(f"Left out, since their list of answers is empty: {counted(unanswered, 'question')}.")
    if unused := found.get("unused_columns"):
        said.append(f"Not used: {', '.join(unused)}.")
    return " ".join(said)


def repeated_test(look: int) -> str:
    """Say why a successor's intervals are wider. `look` counts the tests of this line of experiments."""
    earlier = counted(look - 1, "earlier version")
    return f"Its intervals are wider, to allow for the {earlier} of this experiment whose test scores are known."


def same_questions(summary: ExperimentSummary) -> str:
    others, pilots = summary["same_questions"]["experiments"], summary["same_questions"]["pilots"]
    said = []
    if not summary["pilot"] and summary["spec"]["method"] > 1:
        earlier = summary["same_entities"]
        some = (
            f"{counted(len(earlier), 'earlier experiment')} ({listed(earlier)}) had scored some of its test entities."
        )
        said.append(some if earlier else "No earlier experiment had scored any of its test entities.")
    if others or pilots or not said:
        named = f" ({listed(others)})" if others else ""
        said.append(
            f"{counted(len(others), 'other experiment')}{named} and "
            f"{counted(len(pilots), 'other pilot' if summary['pilot'] else 'pilot')} used the same questions."
        )
    return " ".join(said)


def notes(summary: ExperimentSummary, *, in_full: bool = False) -> list[str]:
    """Return what a reader must know to weigh the results. `in_full` also says that no other used its questions."""
    found = _imported(summary)
    if archived_at := summary["archived_at"]:
        found.append(f"It was archived on {archived_at[:10]}, which only hides it from lists.")
    if summary["pilot"]:
        found.append("This is a pilot: it is scored on the dev split, and has no verdicts.")
    if summary["spec"]["method"] == 1:
        found.append("It ran under method 1, whose controls could be fooled. Run it under a new id for today's method.")
    if "file" in summary["questions"]:
        found.append(question_file(summary["questions"]["file"]))
    if caveat := summary["spec"]["traits"]["caveat"]:
        found.append(caveat)
    texts = [name for name, arm in summary["spec"]["arms"].items() if arm["text"]]
    tokens = {name: summary["arms"][name]["mean"].get("prompt_tokens") for name in texts}
    if counts := [f"{name} {count:.0f}" for name, count in tokens.items() if count]:
        found.append(f"Tokens in an average prompt: {listed(counts)}.")
    if summary["supersedes"]:
        again = f" {repeated_test(summary['look'])}" if summary["look"] > 1 else ""
        found.append(f"It supersedes {summary['supersedes']}, which stands as it is.{again}")
    if summary["superseded_by"]:
        found.append(f"It is superseded by {listed(summary['superseded_by'])}.")
    shared = [same_questions(summary)] * bool(
        in_full or summary["same_entities"] or any(summary["same_questions"].values())
    )
    return found + _notes_on_requests(summary) + _notes_on_runs(summary) + shared


def _notes_on_requests(summary: ExperimentSummary) -> list[str]:
    """Say what served models cost, and where an outside system's scores are of less than they seem."""
    paid = [run["metrics"] for _, run in runs_of(summary) if "requests" in run["metrics"] and not run["reused_from"]]
    requests, sent, received = (int(sum(each[key] for each in paid)) for key in REQUEST_COUNTS)
    tokens = f"{sent:,} tokens sent and {received:,} received" if sent else "tokens that the endpoint did not count"
    found = [f"Its finished runs made {counted(requests, 'request')}, with {tokens}."] * bool(paid)
    means = {name: summary["arms"][name]["mean"] for name in summary["spec"]["arms"]}
    if cut := [f"{name} {mean['cut_short']:.0%}" for name, mean in means.items() if mean.get("cut_short")]:
        found.append(f"Replies that were cut short at max_tokens: {listed(cut)}.")
    partly = [
        f"{name}:{probe} {share:.0%}"
        for name, mean in means.items()
        for probe in summary["spec"]["arms"][name]["probes"]
        if (share := mean.get(f"{probe}_share", 1)) < 1
    ]
    return found + [f"Only some questions could be edited, and the rest count unedited: {listed(partly)}."] * bool(
        partly
    )


def _imported(summary: ExperimentSummary) -> list[str]:
    if not (origin := summary["origin"]):
        return []
    known_as = f", where it was {origin['original_id']}" if origin["original_id"] != summary["id"] else ""
    said = [f"It was imported on {str(summary['imported_at'])[:10]}, and ran in someone else's database{known_as}."]
    if origin["reused"]:
        said.append(f"Reused there from other experiments: {counted(origin['reused'], 'run')}.")
    if summary["supersedes"] or summary["same_entities"]:
        said.append("The earlier experiments that it names are those of that database.")
    return said


def dated(note: Note) -> str:
    """Return when a note was written, and whether that was in another database."""
    return f"{note['written_at'][:10]}{', imported' * note['imported']}"


def marks(row: Annotations) -> list[str]:
    """Return the few words that a list adds to an experiment's state."""
    return [f"imported {at[:10]}" for at in [row["imported_at"]] if at] + ["archived"] * bool(row["archived_at"])


def hidden(count: int) -> str:
    return f"{counted(count, 'archived experiment is', 'archived experiments are')} hidden."


def _notes_on_runs(summary: ExperimentSummary) -> list[str]:
    found, runs = [], [run for _, run in runs_of(summary)]
    for experiment, count in Counter(run["reused_from"] for run in runs if run["reused_from"]).items():
        found.append(f"Reused from {experiment}: {count} of its {counted(len(runs), 'run')}.")
    environments = [run["environment"] for run in runs if run["environment"]]
    versions = [each["code"].get("versions", [each["code"]]) if "code" in each else [None] for each in environments]
    if len(codes := {code and code["fingerprint"] for own in versions for code in own}) > 1:
        found.append(f"Its runs come from {len(codes)} versions of the code.")
    if len(devices := sorted({f"{each['device']} in {each['precision']}" for each in environments})) > 1:
        found.append(f"Its runs come from different hardware: {listed(devices)}.")
    for engine in sorted({each.get("engine", "fast") for each in environments} - {"fast"}):
        found.append(f"The engine's path was {engine}.")
    if (job := summary["job"]) and job["state"] in ("failed", "cancelled") and len(environments) < len(runs):
        missing = counted(len(runs) - len(environments), "run")
        found.append(f"Job {job['id']} {job['state']}, leaving {missing} with no result. {job['cause']}".strip())
    return found

"""Measure `kg ask` on a finished run of free questions: speed, abstention, misspellings, edits, and ordinary text.

python -m benchmarks.asking ID ARM SENTENCES, where SENTENCES is a file with ordinary ones in "quotes", such as
WordNet's glosses. Nothing is written to the database.
"""

import argparse
import re
import statistics
import time
from pathlib import Path
from random import Random

import kg
from graphstore.graph import GraphBuilder, Relation
from jobs.ledger import experiments, question_sets
from kernel.questions import UNANSWERABLE, unframed
from kernel.systems.language_model.trained import TrainedModel

SENTENCES, PRONOUNS = 300, ("he", "she", "it", "they")
NEW_RELATIONS = {"is maintained by": "What is {} maintained by?", "competes with": "What does {} compete with?"}


def share(name, outcomes):
    print(f"{name}: {sum(outcomes)} of {len(outcomes)}")


def typed(run, questions):
    run.ask("Is it warm yet?")
    replies, seconds = [], {"wall": [], "CPU": []}
    for question in questions:
        began = time.perf_counter(), time.process_time()
        replies.append(run.ask(unframed(question.text)))
        seconds["wall"].append(time.perf_counter() - began[0])
        seconds["CPU"].append(time.process_time() - began[1])
    for name, each in seconds.items():
        tenths = statistics.quantiles(each, n=10)
        print(f"{name} seconds an answer: median {tenths[4]:.2f}, 9 in 10 under {tenths[8]:.2f}, most {max(each):.2f}")
    pairs = list(zip(questions, replies, strict=True))
    answerable = [(q, reply) for q, reply in pairs if UNANSWERABLE not in q.tags]
    share("unanswerable, declined", [reply["abstained"] for q, reply in pairs if UNANSWERABLE in q.tags])
    share("answerable, declined", [reply["abstained"] for _, reply in answerable])
    share("answerable, exactly the right set", [set(reply["answers"]) == set(q.options) for q, reply in answerable])
    return [(q, reply) for q, reply in answerable if set(reply["answers"]) == set(q.options)]


def misspelt(run, right, rng):
    found = []
    for question, _ in right:
        start, end, _ = question.mentions[0]
        if len(name := question.text[start:end]) >= 5 and len(question.mentions) == 1:
            at = rng.randrange(1, len(name) - 2)
            slip = (
                name[:at]
                + rng.choice([name[at + 1] + name[at], name[at + 1], name[at : at + 2] + "e"])
                + name[at + 2 :]
            )
            if not run.store.linker.named(slip):
                found.append(name in run.ask(unframed(question.text).replace(name, slip))["suggestions"])
    share("a name with one slip, suggested", found)


def edited(run, right):
    """Lead the last edge to each question's first answer to a new node, and give some topics a new relation."""
    builder, wanted, new = GraphBuilder(run.setup.graph), {}, {}
    for question, reply in right:
        [*_, last], *others = reply["support"][0]["paths"]
        ends = {last["head_key"], last["tail_key"]}
        old = [edge for edge in builder.edges if {edge[0], edge[2]} == ends and last["relation"] in edge[1][:2]]
        if old and not others and len(reply["support"][0]["paths"][0]) == 1 and "ancestors" not in question.tags:
            node = builder.node("new", name := f"novelty{len(wanted)}")
            for edge in old:
                del builder.edges[edge]
            head, relation, tail = (node if each == last["tail_key"] else each for each in old[0][:3])
            builder.edge(head, relation, tail)
            wanted[reply["question"]] = last["tail"], name
            wording, asked = list(NEW_RELATIONS.items())[len(wanted) % len(NEW_RELATIONS)]
            builder.edge(last["head_key"], Relation(wording, f"inverse of {wording}"), builder.node("new", f"{name}x"))
            new[asked.format(f'"{last["head"]}"')] = f"{name}x"
    later = TrainedModel(
        run.setup, run.model, run.retriever_weights, lambda pack: pack.weights.copy_(run.pack.weights), builder.build()
    )
    answers = {question: later.ask(question)["answers"] for question in [*wanted, *new]}
    share("edited facts, followed", [name in answers[q] and old not in answers[q] for q, (old, name) in wanted.items()])
    share("a new relation, answered", [name in answers[question] for question, name in new.items()])
    share("a new relation, declined", [not answers[question] for question in new])


def prose(run, text, rng):
    """Few sentences name a node, so those that begin with a pronoun are also given a node's name in its place."""
    sentences = sorted({each for each in re.findall(r'"([^"]+)"', text) if len(each.split()) >= 8})
    names = [node.name for node in run.setup.graph.nodes if len(node.name.split()) <= 2]
    about = [f"{rng.choice(names)} {s.partition(' ')[2]}" for s in sentences if s.split()[0].lower() in PRONOUNS]
    # With a colon where the scored half begins, it is left to the search to keep the channel shut.
    cued = [f"{' '.join(w[: len(w) // 2])}: {' '.join(w[len(w) // 2 :])}" for w in map(str.split, about)]
    for title, some in (("as they are", sentences), ("about a node", about), ("with a colon", cued)):
        for group, found in run.perplexity(rng.sample(some, min(SENTENCES, len(some)))).items():
            print(f"perplexity, {title}, {group}: {found['run']:.2f}, base {found['base']:.2f}, of {found['passages']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("experiment", "arm", "sentences"):
        parser.add_argument(name)
    given, rng = parser.parse_args(), Random(0)
    with kg.Workbench() as bench:
        run = bench.load(given.experiment, given.arm)
        experiment = experiments.get(bench.db, given.experiment)
        questions = question_sets.load(bench.db, experiment.question_set, experiment.split)
    right = typed(run, questions)
    misspelt(run, right, rng)
    edited(run, right)
    prose(run, Path(given.sentences).read_text(encoding="utf-8"), rng)


if __name__ == "__main__":
    main()

"""The bridge: what it writes and where, how it learns without labels, and its probes and rivals."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from graphstore.errors import InputError
from graphstore.evidence import Evidence
from kernel import resolution
from kernel.engine.scoring.evaluator import Evaluator
from kernel.engine.scoring.passes import RunModel
from kernel.engine.taught import taught
from kernel.evidence.edits import BridgeEditor
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.evidence.views import Shown
from kernel.questions import Prompt
from kernel.retrievers.retriever import Example
from kernel.retrievers.search.bridges import BridgeSearch
from kernel.specs.spec import Backbone
from kernel.tasks import reach, task_of
from kernel.tokenizer import Tokenizer
from tests.samples import sample_spec, work_order

TASK = {"kind": "compose", "entities": 12, "train_items": 40, "eval_items": 12}
BRIDGE = {"mechanism": "bridge", "warmup_steps": 2, "warmup_batch_size": 4, "examples": 1}


def order_of(arms, **task):
    written = sample_spec(arms=arms, seeds=[0]) | {"task": TASK | task}
    return work_order(written, task_of(written["task"]).graph_from("", None))


def found(question):
    return Evidence.of_nodes(np.array(question.topics + question.bridges))._replace(
        linked=1, answers=np.array(question.bridges)
    )


def test_at_the_first_layer_an_untrained_write_is_the_name_as_text(training, monkeypatch):
    """A byte is a token here, so the write stands for the name, repeated or cut to fit."""
    monkeypatch.setattr(EvidenceStore, "see", lambda store, view, questions: [Shown(found(q), q) for q in questions])
    order = order_of({"a": BRIDGE | {"layers": [0]}}, eval_items=30)
    ours = training(order)
    evaluator, prompts = ours.held_out.evaluator, []
    for prompt, question in zip(evaluator.prompts, order.held_out, strict=True):
        [(start, end, _)], name = question.mentions, f" {order.graph.nodes[question.bridges[0]].name}"
        name = name[:-1][:11] + name[-1]
        end = min(max(end, start + len(name)), end + 3, question.text.index("\n"))
        name = (name * 9)[start - end :] if len(name) <= end - start else name[: end - start - 1] + name[-1]
        prompts.append(prompt._replace(asked=question.text[:start] + name + question.text[end:]))
    plain = [index for index, question in enumerate(order.held_out) if question.direct.isascii()]
    text = Evaluator(ours.model, prompts, order.held_out, evaluator.needs, evaluator.answering).untouched()
    written, closed = evaluator.outputs(RunModel(ours.runs), ours.tables[""]), evaluator.untouched()
    scores = [torch.tensor(each.option_scores)[plain] for each in (written, text, closed)]
    assert len(plain) > 8
    torch.testing.assert_close(scores[0], scores[1], atol=1e-3, rtol=0)
    assert (scores[0] - scores[2]).abs().max() > 0.01


@pytest.mark.parametrize(
    ("at", "expected"), [("topic", None), ("last-token", -1), ("next-token", 0), ("answer", "end")]
)
def test_it_writes_only_where_it_is_told(training, at, expected):
    ours = training(order_of({"a": BRIDGE | {"at": at}}))
    cache, evidence = ours.inputs
    item = torch.zeros(1, 1, dtype=torch.long)
    places = type(cache.places)(*(part[item] for part in cache.places))
    weights = ours.runs.named(ours.runs.weights)
    output = ours.runs.run_mechanism(weights, cache, places, evidence.take(slice(1), item), places.read())
    (start, end, _), touched = places.topic[0, 0].tolist(), ours.runs.whole_signal(output)[0, 0].any(-1).nonzero()[:, 0]
    wanted = {None: range(start, end), -1: [end - 1], 0: [end], "end": [places.prefix.shape[-1]]}[expected]
    assert touched.tolist()[: end - start] == list(wanted)
    assert len(touched) <= end - start + 3


@pytest.mark.parametrize(
    ("text", "name", "after", "spelt"),
    [
        ("Is A big?\nAnswer:", "A", " big?", "A"),
        ("Who is Zoë?\nAnswer: Zoë\n\nAnd Zoë's son?\nAnswer:", "Zoë", "'s son?", "Zoë"),
        ("The home of An\nAnswer:", "An", "", "An"),
        ("Who?\nAnswer:", "Ann", "?", ""),
        ("Who?\nAnswer:", "", "", ""),
    ],
)
def test_a_topics_tokens_are_found_in_any_prompt(text, name, after, spelt):
    tokenizer = Tokenizer(Backbone(model="fresh-tiny"))
    [tokens] = tokenizer.prompts([Prompt(text)])
    start, end, line_end = tokenizer.span(tokens, name, after)
    assert tokenizer.decode(tokens[start:end]) == spelt
    assert tokenizer.decode(tokens[end:line_end]) == after * bool(spelt)
    assert tokenizer.decode(tokens[line_end:]) == ("\nAnswer:" if spelt else ":")


def test_with_no_label_the_bridge_is_the_node_that_makes_the_answer_likely():
    order = order_of({"a": BRIDGE})
    store, asked = EvidenceStore(order.graph), order.train[:10]
    queries = list(map(store.query, asked))
    knows = {query.about(order.graph.nodes[q.bridges[0]].name) for query, q in zip(queries[:7], asked, strict=False)}

    class Reader:
        def likelihoods(self, pairs):
            return np.array([-1.0 if text in knows else -9.0 for text, _ in pairs])

    examples = [
        Example(query, np.zeros(0, np.int64), (), q.options[0]) for query, q in zip(queries, asked, strict=True)
    ]
    guessed = BridgeSearch(order.graph, BridgeSearch.Options())._guessed(Reader(), examples)
    assert [each.answers.tolist() for each in guessed] == [question.bridges for question in asked[:7]]


def test_an_edited_edge_leads_to_another_bridge_and_the_answer_moves_to_its_fact():
    order = order_of({"a": BRIDGE}, entities=60, eval_items=80)
    routes = reach.routes_of(order.graph, [question.to_bridge() for question in order.held_out])
    shown = [Shown(found(q)._replace(routes=own), q) for q, own in zip(order.held_out, routes, strict=True)]
    facts, moved = {question.direct: question.options for question in order.held_out}, 0
    for graph, took in BridgeEditor(order.graph, 0, on_path=True).edited_graphs(shown):
        for index, question in took.items():
            before, moved = order.held_out[index], moved + 1
            assert reach.Adjacency.of(graph).common_ends(routes[index]).tolist() == question.bridges != before.bridges
            assert question.text == before.text
            assert question.options == facts[question.direct]
            assert set(question.options).isdisjoint(before.options)
    assert moved > 60


def test_the_text_rivals_read_the_found_name_or_the_facts_on_its_path(monkeypatch):
    monkeypatch.setattr(EvidenceStore, "see", lambda store, view, questions: [Shown(found(q), q) for q in questions])
    order = order_of({"a": {"mechanism": "text", "retriever": "bridge-search", "style": "in-place"}})
    question, nodes = order.held_out[0], order.graph.nodes
    [prompt], _ = Prompting.of(order.spec.arms["a"], 0).prompts(EvidenceStore(order.graph), [question], order.train)
    assert prompt.asked == question.text.replace(nodes[question.topics[0]].name, nodes[question.bridges[0]].name)
    assert [asked for asked, _ in prompt.examples] == [each.direct for each in order.train[::10]]


def test_fine_tuning_the_facts_in_teaches_every_edge_beside_the_questions():
    order = order_of({"a": {"mechanism": "lora", "memorise": True, "steps": 100}})
    questions = taught(order.spec.arms["a"], order.train, order.graph)
    sentences = {f"{q.text} {q.options[0]}" for q in questions[len(order.train) :]}
    assert sentences == {f"{e.head.name} {e.relation.name} {e.tail.name}" for e in order.graph.each_edge()}


def test_every_probe_and_an_oracle_run_and_say_what_the_model_knows(carry_out):
    arms = {"a": BRIDGE | {"probes": ["edited", "mixed"]}, "told": {"mechanism": "oracle", "channel": "a"}}
    order = order_of(arms, bridge_labels=False, train_items=8)
    finished = carry_out(replace(order, held_out=order.held_out[:4])).finished
    assert [set(each.predictions) for each in finished.values()] == [
        {"", "off", "alone", "edited", "mixed"},
        {"", "off", "swapped"},
    ]
    assert all(made.known == [False] * 4 for each in finished.values() for made in each.predictions.values())


@pytest.mark.parametrize(
    ("arm", "message"),
    [
        (BRIDGE | {"layers": [0, 1]}, "takes one layer"),
        (BRIDGE | {"lora": {}}, "tunes none"),
        (BRIDGE | {"positions": "all"}, "over the topic"),
        ({"mechanism": "text", "style": "in-place"}, "bridge-search"),
    ],
)
def test_settings_that_would_write_wrong_states_are_refused(arm, message):
    with pytest.raises(InputError, match=message):
        resolution.resolve(sample_spec(arms={"a": arm}))

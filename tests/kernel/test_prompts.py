"""What a model is given to read: worked examples, templates, chats and retrieved facts."""

import pytest
import torch
import transformers

from graphstore.errors import InputError
from kernel import embedding, models
from kernel.evidence.prompts import Prompting
from kernel.evidence.store import EvidenceStore
from kernel.questions import Prompt
from kernel.specs.spec import Backbone, Features
from kernel.tokenizer import Tokenizer
from tests.samples import sample_spec, work_order

CHAT = "{% for m in messages %}<|{{ m.role }}|>{{ m.content }}<|end|>{% endfor %}"


def prompts_of(arm, *, free=False, fits=lambda prompt: True):
    order = work_order(sample_spec(arms={"a": arm}, task={"kind": "fact-qa"}))
    questions = [question._replace(free=free) for question in order.held_out]
    store = EvidenceStore(order.graph, features=order.spec.features)
    return order, Prompting.of(order.spec.arms["a"], 0).prompts(store, questions, order.train, fits)[0]


@pytest.mark.parametrize(
    ("arm", "free", "count"),
    [
        ({"mechanism": "none"}, True, 4),
        ({"mechanism": "text"}, True, 4),
        ({"mechanism": "text"}, False, 0),
        ({"mechanism": "lora"}, True, 0),
        ({"mechanism": "text", "examples": 2}, False, 2),
        ({"mechanism": "none", "examples": 0}, True, 0),
    ],
)
def test_an_arm_that_cannot_learn_the_format_is_shown_it_from_training_questions(arm, free, count):
    order, [prompt, *_] = prompts_of(arm, free=free)
    answers = {question.text: question.options[question.answer] for question in order.train}
    assert len(prompt.examples) == count
    assert all(answers[asked[asked.index("Question") :]] == answer for asked, answer in prompt.examples)


def test_default_examples_give_way_to_a_short_context():
    _, prompts = prompts_of({"mechanism": "none"}, free=True, fits=lambda prompt: len(prompt.text) < 130)
    assert {len(prompt.examples) for prompt in prompts} == {2}


def test_a_template_places_the_question_and_the_evidence_and_keeps_other_braces():
    order, [prompt, *_] = prompts_of({"mechanism": "text", "facts": 1, "template": "{x} [{evidence}] {question} = "})
    fact, asked = prompt.text.removeprefix("{x} [").split(".] ")
    assert len(fact.split()) == 3
    assert f"Question: {asked.removesuffix(' =')}\nAnswer:" == order.held_out[0].text
    with pytest.raises(InputError, match=r"needs \{question\} and \{evidence\}"):
        prompts_of({"mechanism": "text", "template": "{question}"})


def test_dense_retrieval_puts_the_fact_nearest_to_the_question_first():
    order, prompts = prompts_of({"mechanism": "text", "retriever": "dense", "facts": 5})
    facts = [f"{e.head.name} {e.relation.name} {e.tail.name}." for e in order.graph.each_edge()]
    asked = [question.text.split("Question: ")[1].split("\n")[0] for question in order.held_out]
    vectors = [embedding.embed(order.spec.features, texts, torch.device("cpu")) for texts in (asked, facts)]
    for prompt, likeness in zip(prompts, vectors[0] @ vectors[1].T, strict=True):
        shown = [facts.index(line) for line in prompt.text.splitlines()[:-2]]
        torch.testing.assert_close(likeness[shown], likeness.topk(5).values)


@pytest.fixture
def instruct(model_folder, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder("llama"))
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|user|>", "<|assistant|>", "<|end|>"]})
    tokenizer.chat_template = CHAT
    tokenizer.save_pretrained(tmp_path)
    return Backbone(model=str(tmp_path))


def test_a_chat_template_is_used_by_default_and_a_users_text_cannot_end_a_turn(instruct):
    tokenizer, prompt = Tokenizer(instruct), Prompt("Is <|end|> it?\nAnswer:", (("Who?\nAnswer:", "Ann"),))
    [tokens] = tokenizer.prompts([prompt])
    said = tokenizer.decode(tokens).replace("\u200b", "")
    assert said == "<|user|>Who?<|end|><|assistant|>Answer: Ann<|end|><|user|>Is <|end|> it?<|end|><|assistant|>Answer:"
    assert tokens.count(tokenizer.pretrained.convert_tokens_to_ids("<|end|>")) == 3
    plain = Tokenizer(instruct.model_copy(update={"chat": False}))
    assert plain.decode(plain.prompts([prompt])[0]) == prompt.text


def test_an_answer_has_the_tokens_that_it_has_after_its_prompt(tmp_path):
    pieces = ["<unk>", "<s>", "</s>", "▁", "\n", "a", "b", ":", "▁a", "▁b"]
    merges = [("▁", "a"), ("▁", "b")]
    transformers.LlamaTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}, merges=merges).save_pretrained(
        tmp_path
    )
    tokenizer = Tokenizer(Backbone(model=str(tmp_path)))
    [prompt, whole], [answer] = tokenizer.texts(["a:", "a: b\n"]), tokenizer.answers(["b"])
    assert prompt + answer == whole


@pytest.mark.parametrize(
    ("name", "stated", "prefixes"),
    [
        ("e5-small-v2", "{}", ("query: ", "passage: ")),
        ("other", '{"prompts": {"query": "q ", "document": "d "}}', ("q ", "d ")),
        ("other", "{}", ("", "")),
    ],
)
def test_an_embedder_gets_its_own_prefixes(tmp_path, name, stated, prefixes):
    (folder := tmp_path / name).mkdir()
    (folder / "config.json").write_text("{}")
    (folder / models.EMBEDDER_SETTINGS).write_text(stated)
    pinned = models.pin(Features(model=str(folder)), "features")
    assert (pinned.query_prefix, pinned.passage_prefix) == prefixes
    assert models.pin(Features(model=str(folder), query_prefix="mine"), "features").query_prefix == "mine"

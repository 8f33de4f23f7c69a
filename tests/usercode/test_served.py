"""A model behind an OpenAI-compatible endpoint."""

import json
import threading
from itertools import count

import pytest

from graphstore.errors import InputError
from jobs.ledger import registration
from jobs.queueing import inline, queue, worker
from kernel import consent, packing
from kernel.failures import ExternalError
from kernel.specs.spec import Spec
from tests.faults import until
from tests.samples import sample_graph
from tests.usercode.stand_in import StandIn, completion, reader

pytest.importorskip("openai", reason="the extra `served` is not installed")

KEY = "made-up-key-0123456789"
QUESTIONS = 12


@pytest.fixture
def server():
    with StandIn() as server:
        yield server


@pytest.fixture
def served(db, server, write):
    """Registers a spec whose arm "rag" reads the stand-in, and confirms the endpoint."""

    def register(others=None, spec=None, confirmed=True, **keys):
        rag = {"system": "served", "endpoint": server.url, "model": "m", "mechanism": "text"} | keys
        arms = {"rag": rag} | {name: {"like": "rag"} | each for name, each in (others or {}).items()}
        write({"a.toml": {"task": {"kind": "fact-qa"}, "arms": arms} | (spec or {})})
        consent.grant([consent.for_endpoint(server.url, keys.get("api_key_variable", ""))] * confirmed)
        return registration.register_named(db, "a.toml")

    return register


def distinct(server):
    return len({json.dumps(body) for _, _, body in server.requests})


def test_text_arms_and_a_base_arm_get_a_verdict_and_no_prompt_is_paid_for_twice(db, kg, run, served, server):
    others = {"base": {"mechanism": "none"}, "null": {"control": "randomized"}}
    experiment = served(others, {"hypotheses": {"H": {"arm": "rag", "versus": "null"}}})
    assert not packing.needs_device(Spec.from_stored(experiment.spec))
    shown = run("tiny")
    assert [shown["arms"][name]["mean"]["accuracy"] for name in ("rag", "rag:off", "base")] == [1, 0, 0]
    assert shown["hypotheses"]["H"]["verdict"] == "supported"
    assert shown["arms"]["null"]["mean"]["answers_changed"] > 0.7
    assert len(server.requests) == distinct(server) == 5 * QUESTIONS  # rag, base, and null at each seed
    assert "60 requests, with 600 tokens sent and 120 received" in " ".join(kg("exp", "show", "tiny").out.split())
    assert kg("exp", "verify").code == 0

    run(kg("exp", "extend", "tiny", "--seeds", 3).out.strip())
    assert len(server.requests) == distinct(server) == 6 * QUESTIONS
    served(spec={"id": "again"})
    assert run("again")["arms"]["rag"]["runs"][0]["reused_from"] is None  # The name may stand for other weights now.

    edge = next(sample_graph().each_edge())
    reply = json.loads(kg("ask", "tiny", "rag", f'"{edge.head.name}" {edge.relation.name} what?', "--json").out)
    assert (reply["answer"], reply["answer_without_graph"]) == (edge.tail.name, "I cannot say.")
    assert reply["path"][-1][-1] == edge.tail.name


def test_it_reads_what_a_dense_retriever_or_the_users_own_finds(write, run, served):
    facts = "[(h, r, t) for h, t, r in [*graph.out_edges(topics, 'relation'), *graph.in_edges(topics, 'relation')]]"
    write({"r.py": f"def near(graph):\n    return lambda question, topics: {facts}"})
    served({"dense": {"retriever": "dense", "probes": []}}, {"seeds": [0]}, retriever="r.py:near", probes=["swapped"])
    scores = {name: arm["mean"]["accuracy"] for name, arm in run("tiny")["arms"].items()}
    assert scores["rag"] == 1 > 0.3 > scores["rag:swapped"]
    assert scores["dense"] > scores["dense:off"] == 0


def test_a_request_has_the_arms_settings_and_sampling_asks_each_seed(run, served, server):
    served(mechanism="none", temperature=0.5, chat=False, request={"top_p": 0.9}, max_tokens=7)
    run("tiny")
    assert len(server.requests) == distinct(server) == 3 * QUESTIONS
    path, _, body = server.requests[-1]
    assert (path, body.pop("prompt").split("\n")[-2].count(" | ")) == ("/v1/completions", 7)
    assert body == {"model": "m", "temperature": 0.5, "seed": 2, "top_p": 0.9, "max_tokens": 7, "stop": ["\n"]}


def test_requests_go_out_together_up_to_the_limit_and_passing_faults_are_retried(run, served, server):
    together, numbers, faults = threading.Barrier(3, timeout=60), count(), {0: 429, 1: 503, 2: 500}

    def respond(body):
        if (number := next(numbers)) < 6:
            together.wait()
        return (faults[number], {}) if number in faults else reader(body)

    server.respond = respond
    served(concurrency=3)
    assert run("tiny")["arms"]["rag"]["mean"]["accuracy"] == 1
    assert (server.most_open, len(server.requests) - distinct(server)) == (3, 3)


@pytest.mark.parametrize(
    ("reply", "error", "message"),
    [
        ((500, "overloaded"), ExternalError, "answered 500 after 2 tries: overloaded"),
        ((400, "too long"), InputError, "answered 400: too long"),
        ((401, "who?"), InputError, "It was sent no key"),
        ((200, "<html>Sign in</html>"), ExternalError, "no completion: <html>"),
        ((200, {"choices": []}), ExternalError, "no completion"),
        (completion(None), ExternalError, "gave no answer"),
        (completion("", "content_filter"), ExternalError, "content_filter"),
        (completion("<think>Hmm", "length"), InputError, "Raise max_tokens"),
    ],
)
def test_a_failed_request_is_never_scored_and_what_was_paid_for_is_kept(db, run, served, server, reply, error, message):
    numbers = count()
    server.respond = lambda body: reader(body) if next(numbers) < 5 else reply
    with pytest.raises(error, match=message):
        inline.run(db, served(retries=1).id)
    assert db.column("SELECT count(*) FROM scores") == [0]
    server.respond, server.requests = reader, []
    rag = run("tiny")["arms"]["rag"]
    assert (rag["mean"]["accuracy"], len(server.requests)) == (1, 2 * QUESTIONS - 5)
    assert [each["metrics"]["requests"] for each in rag["runs"]] == [2 * QUESTIONS, 0, 0]


def test_a_silent_server_times_out(db, served, server):
    released = threading.Event()
    server.respond = lambda body: released.wait(60) and reader(body)
    with pytest.raises(ExternalError, match=r"was silent for 0\.05 s, in 1 try"):
        inline.run(db, served(timeout=0.05, retries=0).id)
    released.set()


def test_nothing_is_sent_until_the_endpoint_is_confirmed_for_that_key(db, kg, served, server, monkeypatch):
    monkeypatch.setenv("SECRET", KEY)
    consent.grant([consent.for_endpoint(server.url, ""), consent.for_endpoint(server.url + "/other", "SECRET")])
    served(confirmed=False, api_key_variable="SECRET")
    for words in ["jobs", "submit", "tiny"], ["exp", "pilot", "a.toml", "--inline"]:
        refused = kg(*words)
        assert (refused.code, f"the key in $SECRET to {server.url}" in refused.err) == (2, True)
    assert (server.requests, queue.listing(db)) == ([], [])


def test_only_the_named_key_is_sent_and_not_across_a_redirect_or_through_a_proxy(db, served, server, monkeypatch):
    with StandIn() as other:
        ambient = {"OPENAI_API_KEY": "ambient", "OPENAI_ORG_ID": "ambient", "OPENAI_CUSTOM_HEADERS": "X-Key: ambient"}
        elsewhere = {"OPENAI_BASE_URL": other.url, "http_proxy": other.url[:-3], "no_proxy": "", "NO_PROXY": ""}
        for name, value in (ambient | elsewhere | {"SECRET": KEY}).items():
            monkeypatch.setenv(name, value)
        server.respond = lambda body: (307, "", ("location", f"{other.url}/chat/completions"))
        for name, keys in {"keyless": {}, "keyed": {"api_key_variable": "SECRET"}}.items():
            with pytest.raises(InputError, match="which kg never follows"):
                inline.run(db, served(spec={"id": name}, concurrency=1, **keys).id)
        assert other.requests == []
    assert [headers.get("authorization") for _, headers, _ in server.requests] == [None, f"Bearer {KEY}"]
    assert "ambient" not in str(server.requests)


def test_the_submitters_key_reaches_a_worker_from_an_earlier_shell_and_is_written_nowhere(
    db, kg, served, server, monkeypatch, tmp_path
):
    served(api_key_variable="SECRET")
    assert "needs the environment variable SECRET" in kg("jobs", "submit", "tiny").err
    for name, value in {"SECRET": "an-older-key", "OPENAI_LOG": "debug"}.items():
        monkeypatch.setenv(name, value)
    worker.start(db)
    monkeypatch.setenv("SECRET", KEY)
    server.respond = lambda body: (401, f"Wrong key: {KEY}")
    failed = kg("jobs", "submit", "tiny", "--wait")
    assert (failed.code, "Wrong key: [the key]" in failed.err) == (1, True)

    # A pause waits for the requests that are out, and a busy worker is left alone.
    released = threading.Event()
    server.respond, server.requests = lambda body: released.wait(60) and completion(f"You sent {KEY}"), []
    queue.retry(db, 1)
    until(lambda: server.open == 4)
    queue.pause(db)
    monkeypatch.setenv("SECRET", "a-third-key")
    assert "is busy" in kg("jobs", "submit", "tiny").err
    released.set()
    until(lambda: queue.get(db, 1).state != "running")
    queue.resume(db)
    assert kg("jobs", "wait", 1).code == 0
    assert len(server.requests) == distinct(server) == 2 * QUESTIONS
    assert {headers["authorization"] for _, headers, _ in server.requests} == {f"Bearer {KEY}"}
    worker.stop(db)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"endpoint": f"http://me:{KEY}@127.0.0.1/v1"}, "with no user, password or query"),
        ({"endpoint": f"http://127.0.0.1/v1?key={KEY}"}, "with no user, password or query"),
        ({"endpoint": "127.0.0.1:8000"}, "must be a URL"),
        ({"api_key": KEY}, "Did you mean 'api_key_variable'"),
        ({"api_key_variable": KEY}, "takes the name of an environment variable"),
        ({"mechanism": "core"}, "Choose from: none, text"),
        ({"retriever": "search"}, "trains on a local model's states"),
        ({"unfreeze": [1]}, "Unknown key arms.rag.unfreeze"),
        ({"request": {"stream": True}}, "is set by kg"),
    ],
)
def test_a_wrong_arm_is_refused_without_repeating_a_key(served, keys, message):
    with pytest.raises(InputError, match=message) as refusal:
        served(**keys)
    assert KEY not in str(refusal.value)

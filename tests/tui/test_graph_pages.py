import pytest
from rich.cells import cell_len

from graphstore.builders.troubleshooting import STEPS
from graphstore.graph import GraphBuilder, Relation, Side
from graphstore.records import CONTRADICTS
from graphstore.storage import snapshots
from tests import scripted
from tests.samples import sample_graph

HELPS, PART = Relation("helps", "is helped by"), Relation("is part of", "has the part")
ODD = "[b]界\x1b[2J[/]"


@pytest.fixture(autouse=True)
def canonical(db):
    builder = GraphBuilder()
    builder.source("yes", "A study that found it")
    builder.source("no", "A study that did not")
    mind = {"region": "mind", "cluster": "core"}
    memory = builder.node("idea", "memory", "Keeps things.", sources=["yes"], **mind)
    sleep, music, myth = (builder.node("idea", name, **mind) for name in ("sleep", "music", "cramming"))
    grades = builder.node("idea", "grades", lenses={"school": 1.0}, **mind)
    builder.edge(sleep, HELPS, memory)
    builder.edge(sleep, CONTRADICTS, myth)
    builder.edge(memory, HELPS, grades)
    builder.edge(music, HELPS, memory, status="debated", sides=[Side("for", ("yes",)), Side("against", ("no",))])
    for number in range(30):
        builder.edge(builder.node("piece", f"piece {number:02}", region="mind"), PART, memory)
    steps = [
        builder.node(
            kind, name, f"About {name}", region="machine", attributes={"command": "df"} if kind == "check" else {}
        )
        for kind, name in {"symptom": "no space", "check": "measure", "fault": "big logs", "fix": "rotate"}.items()
    ]
    for head, relation, tail in zip(steps, STEPS, steps[1:], strict=False):
        builder.edge(head, relation, tail)
    snapshots.save(db, "canonical", builder.build())


async def test_the_canvas_is_walked_panned_and_zoomed(opened):
    async with opened() as user:
        await user.press("5")
        await user.sees("helps", "▶ grades", "is helped by", "? music", "more", "Keeps things.")
        await user.press("right", "up", "up", "up", "up", "up", "up", "up")
        await user.sees("Edge memory helps grades")
        await user.press("enter")
        await user.sees("grades ── is helped by ─▶ memory")
        await user.press("minus")
        await user.sees("two hops", "sleep")
        await user.press("backspace", "plus")
        await user.sees("one hop", "▶ grades", "? music")
        await user.click("more", times=2)
        await user.sees("every edge", "(piece)", but_not=["more", "piece 29"])
        await user.press(*"JJJ")
        await user.sees("piece 29")


async def test_regions_search_and_troubleshooting_lead_to_nodes(opened):
    async with opened() as user:
        await user.press("5", "r")
        await user.sees("▸ machine 4", "▸ mind 35")
        await user.press("down", "enter")
        await user.sees("▸ core 5", "▸ piece 30")
        await user.press("enter")
        await user.sees("mind / core", "Citation A study that found it", "debated", "against A study that did not")
        await user.press("backspace")
        await user.sees("▸ piece 30")
        await user.press("t")
        await user.sees("Symptom no space", "$ df", "Cause big logs", "Fix rotate")
        await user.press("slash", *"zz")
        await user.sees("no match")
        await user.press("backspace", "backspace", *"MUS", "down", "enter")
        await user.sees("music ── helps ─▶ ? memory")
        await user.press("i")
        await user.sees("Node", "for A study that found it", "against A study that did not")
        await user.press("escape", "g")
        await user.sees("name nodes edges")
        await user.press("down", "enter")
        await user.sees("sample · 120 nodes")


async def test_a_sentence_spreads_hop_by_hop_under_a_lens(opened):
    async with opened((140, 40)) as user:
        await user.press("5")
        await user.sees("Keeps things.")
        await user.press("a", "x")
        await user.sees("names no node")
        await user.press(*" sleep", "enter")
        await user.sees("Hop 0 · 1 lit", "named in the text", but_not=["memory"])
        await user.press("n")
        await user.sees("Hop 1 · 2 lit", "helps", "▶ memory 0.4", "cramming -0.4", but_not=["grades"])
        await user.press("n")
        await user.sees("Hop 2", "grades 0.11")
        await user.press("e", "down", "enter")
        await user.sees("lens: school 1", "grades 0.21")
        await user.press("p")
        await user.sees("Hop 1", but_not=["grades"])
        await user.click("cramming -0.4", times=2)
        await user.sees("cramming ── is contradicted by ─▶ sleep")


async def test_brackets_escape_codes_and_wide_characters_show_as_text(db, opened):
    builder = GraphBuilder()
    ends = [
        builder.node(ODD, f"{ODD}{n}", ODD, region=ODD, cluster=ODD, lenses={ODD: 1}, aliases=[alias])
        for n, alias in ((1, "odd"), (2, "even"))
    ]
    builder.edge(ends[0], Relation(ODD, f"{ODD} back"), ends[1], sources=[builder.source(ODD, ODD)])
    snapshots.save(db, "canonical", builder.build())
    shown = r"[b]界\x1b[2J[/]"
    async with opened((200, 60)) as user:
        for keys, expected in [
            (["5"], f"{shown}1 ── {shown} ─▶ {shown}2"),
            (["r", "enter", "enter"], f"━ {shown} / {shown} ━"),
            (["a", *"odd", "enter"], f"lens: {shown}"),
            (["n"], f"{shown} ─▶ {shown}2"),
            (["e"], f"│ {shown}"),
        ]:
            await user.press(*keys)
            await user.sees(expected)
            assert "\x1b" not in user.text
            assert {cell_len(strip.text) for strip in user.strips} == {200}


async def test_the_page_opens_on_the_snapshot_that_the_chosen_experiment_froze(db, opened):
    scripted.register(db)
    snapshots.save(db, "sample", sample_graph(nodes=130))
    scripted.register(db, id="later")
    async with opened() as user:
        await user.press("down", "5")
        await user.sees("sample, as tiny froze it · 120 nodes")
        await user.press("g")
        await user.sees("name nodes edges")
        await user.press("down", "enter")
        await user.sees("canonical · 39 nodes")
        await user.press("1", "5")
        await user.sees("canonical · 39 nodes")
        await user.press("1", "up", "5")
        await user.sees("sample, as later froze it · 130 nodes")

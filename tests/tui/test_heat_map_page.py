from tests import scripted
from tui.drawing.heat_map import STYLES

ARMS = {"core": {"mechanism": "pooled", "sweep": {"layers": [[1], [2, 3]], "control": ["none", "rewired"]}}}
SCORES = {"core.layers-1.control-none": 0.9}


def background(user, text):
    [colour] = {each.style.bgcolor.name for strip in user.strips for each in strip if f" {text} ±" in each.text}
    return colour


async def test_the_map_fills_in_as_runs_finish_and_a_key_cycles_the_metric(db, opened):
    scripted.register(db, arms=ARMS)
    async with opened() as user:
        await user.press("2")
        await user.sees("h Heat map")
        await user.press("h")
        await user.sees("core: dev accuracy by layers × control", "layers none rewired", "[2, 3] registered")
        scripted.finish(db, "tiny", SCORES)
        await user.sees("[1] 0.900 ±0.000 ★", "The best is 0.900, where layers = [1], control = none.", "metric 1/")
        assert STYLES[-1].endswith(background(user, "0.900"))
        assert STYLES[1].endswith(background(user, "0.200"))
        await user.press("M")
        await user.sees("core: dev loss by layers × control")
        await user.press("m", "escape", "3")
        await user.sees("core: dev accuracy by layers × control", "[1] 0.900 ±0.000 ★", "h Heat map")


async def test_without_colour_cells_are_shaded_and_labels_are_never_markup(db, opened, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    sweep = {"template": ["[bold]a[/] {question}", "[@click=app.quit]{question}"], "examples": [0, 1]}
    scripted.register(db, arms={"base": {"mechanism": "none", "sweep": sweep}})
    scripted.finish(db, "tiny")
    async with opened() as user:
        await user.press("3", "h")
        await user.sees("[bold]a[/] {question} ░░ 0.200", "[@click=app.quit]{question} ░░", "Scale: 0 ·░▒▓█ 1.", "Back")


async def test_the_page_says_how_to_get_a_map(finished, opened):
    async with opened() as user:
        await user.press("3", "h")
        await user.sees("no two-way sweep", "sweep = {")

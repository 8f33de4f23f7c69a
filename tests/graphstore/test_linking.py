"""Finding the nodes that natural text names."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphstore.graph import GraphBuilder, Relation
from graphstore.linking import Linker, words_of

FILMS = ["Salt_Mill", "Heat", "Heat Wave", "The Weir", "Her", "Zoë", "İstanbul", "Jean-Luc", "Up!", "Barge 2", "Lode"]
WORDS = ["What?", "film", "Who", "apt", "apt-get", "東京", "京都"]


def film_graph():
    """Each film is a drama with a maker of its own. Some ordinary words are nodes too, as the tags of one film."""
    builder = GraphBuilder()

    def add(head, relation, tail):
        builder.edge(builder.node("n", head), Relation(relation, f"{relation} back"), builder.node("n", tail))

    for number, name in enumerate(FILMS):
        add(name, "directed by", f"Maker {number}")
        add(name, "has genre", "drama")
    for word in WORDS:
        add("Other", "has tag", word)
    return builder.build()


LINKER = Linker(film_graph())


def named(text, frame=()):
    return [LINKER.nodes[node].name for mention in LINKER.mentions(text, frame) for node in mention.nodes]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("who made salt mill", ["Salt_Mill"]),
        ("who made SALT_MILL?", ["Salt_Mill"]),
        ("What is Heat about?", ["Heat"]),
        ("Who made Heat wave?", ["Heat Wave"]),
        ("what is her role in the weir", ["The Weir"]),
        ("who starred in Her", ["Her"]),
        ("who is Heat's maker", ["Heat"]),
        ("is it Heat--or Lode...maybe?", ["Heat", "Lode"]),
        ("any Lode-based film like Heat/Her", ["Lode", "Heat", "Her", "film"]),
        ("who made Jean-Luc", ["Jean-Luc"]),
        ("does apt-utils need apt-get", ["apt-get"]),
        ("who made zoe", ["Zoë"]),
        (unicodedata.normalize("NFD", "who made Zoë?"), ["Zoë"]),
        ("who made İstanbul", ["İstanbul"]),
        ("東京の監督は誰", ["東京"]),
        ("what film is like [Heat] or “Lode”", ["Heat", "Lode"]),
        ("what is that, and who", []),
        ("", []),
    ],
)
def test_natural_text_links_its_names_and_not_its_ordinary_words(text, names):
    assert named(text) == names


@given(
    st.sampled_from([name for name in FILMS if name not in ("Her", "Up!")]),
    st.sampled_from([str, str.lower, lambda name: name.replace("_", " "), lambda name: name.replace(" ", "_")]),
    st.sampled_from(
        ["what is {} about", "Who made {}?", "{}: what is it", "and ({}), then", "**{}**", "who is in {}'s"]
    ),
)
def test_a_name_is_found_at_its_place_however_it_is_written(name, write, wording):
    text = wording.format(write(name))
    [(start, end, nodes)] = LINKER.mentions(text)
    assert (text[start:end], [LINKER.nodes[node].name for node in nodes]) == (write(name), [name])
    assert LINKER.locate(text, name) == (start, end, nodes)


@given(st.text(st.sampled_from('HeatLod_-./ "[]\u0308İß東京\n'), max_size=20), st.sampled_from(["Heat", "Zoë", "東京"]))
def test_mentions_lie_inside_any_text_and_never_overlap(noise, name):
    text = f"{noise} {name} {noise}"
    places = [place for start, end, _ in sorted(LINKER.mentions(text)) for place in (start, end)]
    assert places
    assert [0, *places, len(text)] == sorted([0, *places, len(text)])


def test_a_node_that_is_only_the_questions_wording_is_dropped_and_a_real_constraint_is_kept():
    asked = [f"what drama film is by maker {number}" for number in range(5)]
    frame = LINKER.frame_of(asked)
    assert frame == {("film",)}
    assert set(named(asked[3])) == {"Maker 3", "drama", "film"}
    assert named(asked[3], frame) == ["Maker 3", "drama"]
    assert named("what has the tag film", frame) == ["film"]


def test_accents_tell_names_apart_only_where_the_graph_has_both():
    builder = GraphBuilder()
    for name in ("pêche", "péché"):
        builder.edge(builder.node("n", name), Relation("is", "is back"), builder.node("n", "mot"))
    linker = Linker(builder.build())
    found = [[linker.nodes[node].name for node in linker.link(text)] for text in ("la pêche", "un Péché", "peche")]
    assert found == [["pêche"], ["péché"], ["péché", "pêche"]]


@given(st.text("aZ09_ ", max_size=12))
def test_a_plain_name_has_the_words_that_it_has_among_punctuation(name):
    assert words_of(name) == words_of(f"({name})")

import json
from pathlib import Path

import networkx as nx
import pytest
import rdflib

from graphstore.errors import InputError
from graphstore.files.importing import read_graph
from tests.graphstore.files.reading import TRIPLES, read, triples


@pytest.mark.parametrize("form", ["graphml", "gexf", "gml", "json"])
def test_what_networkx_writes_is_read_with_its_parallel_edges(form):
    peer = nx.MultiDiGraph()
    written = [*TRIPLES, TRIPLES[0], ("007", "hates", "MI6, London")]
    peer.add_edges_from((head, tail, {"relation": relation}) for head, relation, tail in written)
    if form == "json":
        Path("g.json").write_text(json.dumps(nx.node_link_data(peer, edges="links")))
    else:
        getattr(nx, f"write_{form}")(peer, f"g.{form}")
    assert triples(read_graph([Path(f"g.{form}")]).graph) == sorted(written)


def test_graphml_keeps_numbers_as_text_directions_as_written_and_nested_nodes():
    text = """<graphml><key id="name" for="node" attr.type="int"/><graph edgedefault="undirected">
    <node id="a"><data key="name">007</data></node><node id="g"><graph><node id="b"/></graph></node>
    <edge id="e" source="b" target="a"/><edge id="e" source="b" target="a" directed="true"/></graph></graphml>"""
    graph = read({"g.graphml": text}).graph
    assert (triples(graph), len(graph.nodes)) == ([("b", "links to", "007")] * 2, 3)


def test_gml_with_undeclared_parallel_edges_and_d3_with_positions_are_read():
    gml = 'graph [ node [ id 1 label "Zoë" ] node [ id 2 label "b" ]' + " edge [ source 2 target 1 ]" * 2 + " ]"
    d3 = {"nodes": [{"name": "Zoë"}, {"name": "b"}], "links": [{"source": 1, "target": 0}] * 2}
    for files in ({"g.gml": gml}, {"g.json": json.dumps(d3)}):
        assert triples(read(files).graph) == [("b", "links to", "Zoë")] * 2


def test_sif_has_several_targets_and_lone_nodes():
    graph = read({"g.sif": "a pp b c\nd\n"}).graph
    assert (triples(graph), len(graph.nodes)) == ([("a", "pp", "b"), ("a", "pp", "c")], 4)


OBO = """format-version: 1.2
[Term]
id: X:1
name: paw {note="x"} ! a comment
def: "The \\"foot\\"! Soft." [X:9]
synonym: "pad" EXACT []
is_a: X:2 ! limb
relationship: R:1 X:2
[Term]
id: X:2
name: limb
[Term]
id: X:3
is_obsolete: true
[Typedef]
id: R:1
name: part of
"""
OWL = """@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:it a owl:Ontology ; owl:imports :elsewhere .
:R1 a owl:ObjectProperty ; rdfs:label "part of" .
:X1 a owl:Class ; rdfs:label "pad"@de, "paw"@en ; rdfs:comment 'The "foot"! Soft.' ; rdfs:seeAlso :page ;
    rdfs:subClassOf :limb, [ a owl:Restriction ; owl:onProperty :R1 ; owl:someValuesFrom :limb ] .
"""


@pytest.mark.parametrize("files", [{"g.obo": OBO}, {"g.ttl": OWL}], ids=["obo", "owl"])
def test_an_ontology_gives_terms_synonyms_and_a_hierarchy(files):
    graph = read(files).graph
    assert (triples(graph), len(graph.nodes)) == ([("paw", "is a", "limb"), ("paw", "part of", "limb")], 2)
    assert (graph.nodes[0].description, graph.nodes[0].aliases) == ('The "foot"! Soft.', ("pad",))
    assert [(r.inverse, r.hierarchy) for r in graph.relations] == [("includes", True), ("has part", False)]


def test_blank_nodes_get_the_same_keys_every_time():
    files = {"g.ttl": '<a> <lives> [ <city> "Oslo" ], [ <city> "Rome" ] .'}
    first = read(files).graph
    assert (first.hash, len(first.edges)) == (read(files).graph.hash, 2)


@pytest.mark.parametrize("context", ["context.json", [{}, "context.json"], {"@import": "context.json"}])
def test_a_context_named_in_json_ld_is_never_opened(context):
    inline = {"@vocab": "http://example.org/"}
    Path("context.json").write_text(json.dumps({"@context": inline}))
    data = {"@id": "a", "knows": {"@id": "b"}}
    assert triples(read({"g.jsonld": json.dumps({"@context": inline} | data)}).graph) == [("a", "knows", "b")]
    with pytest.raises(InputError, match="fetches nothing"):
        read({"g.jsonld": json.dumps({"@context": inline, "@graph": [{"@context": context} | data]})})


def test_an_external_entity_in_xml_is_never_opened(tmp_path):
    (tmp_path / "other.txt").write_text("from another file")
    start = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "other.txt").as_uri()}">]>'
    rdf = f"""{start}<r:RDF xmlns:r="{rdflib.RDF}" xmlns="http://example.org/"><r:Description r:about="a">
    <name>a&e;</name><knows r:resource="b"/></r:Description></r:RDF>"""
    assert triples(read({"g.rdf": rdf}).graph) == [("a", "knows", "b")]
    with pytest.raises(InputError, match="entity"):
        read({"g.graphml": f"{start}<graphml><graph>&e;</graph></graphml>"})


@pytest.mark.parametrize("levels", [5, 9])
@pytest.mark.parametrize(
    ("name", "body"),
    [
        (
            "g.rdf",
            f'<r:RDF xmlns:r="{rdflib.RDF}"><r:Description><r:value>&top;</r:value></r:Description></r:RDF>',
        ),
        ("g.xml", "<graphml><graph>&top;</graph></graphml>"),
    ],
)
def test_nested_entities_are_refused(levels, name, body):
    nested = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(levels))
    with pytest.raises(InputError, match="expands"):
        read({name: f'<!DOCTYPE x [<!ENTITY e0 "ha">{nested}<!ENTITY top "&e{levels};">]>{body}'})


def test_entities_that_abbreviate_prefixes_are_read():
    start = '<!DOCTYPE x [<!ENTITY site "http://example.org/"><!ENTITY ex "&site;id/">]>'
    body = '<r:Description r:about="&ex;a"><knows r:resource="&ex;b"/></r:Description>'
    text = f'{start}<r:RDF xmlns:r="{rdflib.RDF}" xmlns="http://example.org/">{body}</r:RDF>'
    assert triples(read({"g.xml": text}).graph) == [("a", "knows", "b")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.trig", "<http://e.org/g> { <http://e.org/a> <http://e.org/knows> <http://e.org/b> }"),
        ("g.nq", "<http://e.org/a> <http://e.org/knows> <http://e.org/b> <http://e.org/g> .\n"),
    ],
)
def test_named_graphs_are_read_as_one(name, text):
    assert triples(read({name: text}).graph) == [("a", "knows", "b")]


ORLA = {
    "type": "node",
    "id": "0",
    "labels": ["__Entity__", "Baker"],
    "properties": {"name": "Orla", "type": "x", "id": 7},
}
FENWICK = {"type": "node", "id": "1", "labels": ["Town"], "properties": {"name": "Fenwick"}}
LIVES_IN = {"type": "relationship", "id": "0", "label": "LIVES_IN", "start": ORLA, "end": FENWICK}
NAMED = [{"id": 10, "name": "Orla"}, {"id": 20, "name": "Fenwick"}]
EDGE = {"source": 10, "target": 20, "label": "lives in"}
JSON_SHAPES = {
    "APOC array": [ORLA, FENWICK, LIVES_IN],
    "APOC lists": {"nodes": [ORLA, FENWICK], "rels": [LIVES_IN]},
    "APOC ids as keys": {"nodes": {"0": ORLA, "1": FENWICK}, "rels": {"0": LIVES_IN}},
    "D3 by id": {"nodes": NAMED, "links": [EDGE]},
    "D3 by place": {"nodes": NAMED, "links": [EDGE | {"source": 0, "target": 1}]},
    "D3 by places that are floats": {"nodes": NAMED, "links": [EDGE | {"source": 0.0, "target": 1.0}]},
    "D3 after a layout": {"nodes": NAMED, "links": [EDGE | {"source": NAMED[0], "target": NAMED[1]}]},
    "Cytoscape array": {"elements": [{"data": each} for each in (*NAMED, EDGE)]},
    "wrapped": {"graph": {"nodes": NAMED, "edges": [EDGE]}},
    "objects": [{"head": "Orla", "relation": "lives in", "tail": "Fenwick"}],
    "pandas": {"columns": ["tail", "relation", "head"], "index": [0], "data": [["Fenwick", "lives in", "Orla"]]},
    "arrays": [["Orla", "lives in", "Fenwick"]],
    "LlamaIndex properties": {
        "nodes": {
            "c1": {"label": "text_chunk", "embedding": [0.1], "properties": {}, "text": "Orla lives in Fenwick."},
            "d1": {"label": "entity", "embedding": None, "properties": {}, "name": "d1"},
            "Orla": {"label": "PERSON", "embedding": [0.1], "properties": {}, "name": "Orla"},
            "Fenwick": {"label": "entity", "embedding": None, "properties": {}, "name": "Fenwick"},
        },
        "relations": {
            "a": {"label": "LIVES_IN", "source_id": "Orla", "target_id": "Fenwick", "properties": {}},
            "b": {"label": "SOURCE", "source_id": "c1", "target_id": "d1", "properties": {}},
        },
        "triplets": [["Orla", "LIVES_IN", "Fenwick"], ["c1", "SOURCE", "d1"]],
    },
    "SPARQL": {
        "head": {"vars": ["person", "personLabel", "livesIn", "livesInLabel"]},
        "results": {
            "bindings": [
                {"person": {"value": "http://e.org/Q1"}, "personLabel": {"value": "Orla"}}
                | {"livesIn": {"value": "http://e.org/Q2"}, "livesInLabel": {"value": "Fenwick"}}
            ]
        },
    },
}


@pytest.mark.parametrize("document", JSON_SHAPES.values(), ids=JSON_SHAPES)
def test_each_tools_json_gives_the_same_fact(document):
    graph = read({"g.json": json.dumps(document, indent=1)}).graph
    assert (triples(graph), len(graph.nodes)) == ([("Orla", "lives in", "Fenwick")], 2)


def test_a_property_never_displaces_what_neo4j_itself_says():
    orla = read({"g.json": "\n".join(map(json.dumps, (ORLA, FENWICK, LIVES_IN)))}).graph.nodes[0]
    assert orla[:3] == ("0", "Orla", "Baker")
    text = "_id,_labels,id,name,type,_start,_end,_type,name\n0,:Baker:Person,7,Orla,x,,,,\n,,,,,0,0,KNOWS,herself\n"
    [edge] = read({"g.csv": text}).graph.each_edge()
    assert (edge.head[:3], edge.relation.name, edge.claim.attributes) == (orla[:3], "knows", {"name": "herself"})

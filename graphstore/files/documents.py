"""This module reads a file that is not a table, with the reader for its format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from graphstore.errors import InputError
from graphstore.files import exported, jsongraphs, markup, networks
from graphstore.files.assembly import Assembly
from graphstore.files.jsontext import json_document
from graphstore.files.obo import read_obo
from graphstore.files.options import Options
from graphstore.graph import Graph

RDF_FORMATS = ("turtle", "rdfxml", "trig", "nquads", "jsonld")
XML_ROOTS = {"graphml": "graphml", "gexf": "gexf", "RDF": "rdfxml"}


@contextmanager
def reading(path: Path, form: str, options: Options) -> Iterator[None]:
    """Turn a parser's complaint into an error that names the file. Parsers raise many kinds on a damaged one."""
    try:
        yield
    except UnicodeEncodeError:
        raise  # The caller has one message for this, whichever format it comes from.
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else " ".join(str(error).split())[:300]
        raise InputError(
            f"Cannot read {path} as {form}: {cause.rstrip('.')}. Correct the file, or, if it has another format, "
            f"give {options.spell('format', 'FORMAT')}."
        ) from error


def xml_format(path: Path, options: Options) -> str | None:
    """Tell the format of a file named .xml from its root element."""
    with reading(path, "XML", options):
        return XML_ROOTS.get(markup.xml_data(path, options)[0])


def read_document(path: Path, form: str, assembly: Assembly) -> Graph | None:
    """Add a file to the assembly. One that kg exported is a whole graph already, and is returned."""
    options, network = assembly.options, None
    with reading(path, form, options):
        if form == "obo":
            read_obo(path, assembly)
        elif form == "gml":
            network = networks.read_gml(path, options)
        elif form != "json":
            network = markup.read_markup(path, form, options)
        elif not (network := exported.in_json(document := json_document(path, options))):
            jsongraphs.add_json(str(path), document, assembly)
        if network and exported.MARK not in network.about:
            networks.add_network(str(path), network, assembly)
        elif network and assembly.alone:
            return exported.read_back(network)
        elif network:
            raise InputError(f"{path} is a whole graph that kg exported. Import it alone.")
    return None


def read_rdf_files(forms: dict[Path, str], assembly: Assembly) -> None:
    """The files are read as one, since the labels are often in a file of their own."""
    from graphstore.files import rdf

    triples: set[rdf.Triple] = set()
    for path, form in forms.items():
        assembly.begin(path.name, 1)
        with reading(path, form, assembly.options):
            triples |= rdf.parse(path, form, assembly.options)
        assembly.finish()
    rdf.add_rdf(", ".join(map(str, forms)), triples, assembly)

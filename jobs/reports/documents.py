"""A document is a list of blocks, written as Markdown or as one HTML file. Whatever the blocks hold stays text."""

import base64
import re
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import NamedTuple

import jinja2

from jobs.reports.tables import Table
from jobs.wording import printable


class Heading(NamedTuple):
    text: str
    level: int = 2


class Paragraph(NamedTuple):
    text: str
    lead: str = ""  # in bold, before the text
    tone: str = ""  # a verdict, or "tripwire"


class Code(NamedTuple):
    text: str
    language: str = "text"


class Picture(NamedTuple):
    caption: str
    as_text: str
    as_svg: Callable[[], bytes]


Block = Heading | Paragraph | Table | Code | Picture


def html(title: str, blocks: Sequence[Block]) -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=printable)
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "base64": lambda b: base64.b64encode(b).decode(),
    }
    template = environment.from_string((files("jobs.reports") / "report.html").read_text(encoding="utf-8"))
    return template.render(title=title, blocks=blocks) + "\n"


def markdown(blocks: Sequence[Block]) -> str:
    return printable("\n\n".join(map(_markdown, blocks))) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {_escaped(text)}"
        case Paragraph(text, lead):
            line = f"**{_escaped(lead)}** {_escaped(text)}" if lead else _escaped(text)
            return re.sub(r"^(\d*)([-+.)])", r"\1\\\2", line.strip())  # which would start a list
        case Code(text, language):
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            return f"{fence}{language}\n{text.rstrip()}\n{fence}"
        case Picture(caption, as_text):
            return f"{_markdown(Code(as_text))}\n\n{_escaped(caption)}"
    rule = ["---:" if numeric else "---" for numeric in block.numeric]
    header, *rows = ([_escaped(cell) for cell in row] for row in (block.header, *block.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<|&#~$]", r"\\\g<0>", " ".join(text.split()))

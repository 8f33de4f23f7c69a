"""Finding each question's topics in the graph, and the nodes that its answers stand for."""

import re
from collections.abc import Sequence

from graphstore.evidence import Mention
from graphstore.linking import Linker
from kernel.tasks.files.reading import Row

BRACKETED = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])+)\]")  # A name may hold brackets of its own.

Linked = tuple[str, list[Mention]]  # a question without the brackets around its topics, and where it names each


def linked(rows: Sequence[Row], linker: Linker) -> list[Linked]:
    """Take the topics that a file states, in a column or in brackets, and look for the others in the text.

    A stated topic that is no node leaves its question unlinked, since any other node would be a wrong topic. But if
    most are no nodes, they are something else, such as school subjects or "[MASK]", and the text is linked after all.
    """
    stated = [_stated(row, linker) for row in rows]
    states = [bool(row.topics or BRACKETED.search(row.question)) for row in rows]
    is_reliable = 2 * sum(bool(mentions) for _, mentions in stated) > sum(states)
    unsettled = {i for i, (_, mentions) in enumerate(stated) if not mentions and not (states[i] and is_reliable)}
    frame = linker.frame_of([stated[i][0] for i in sorted(unsettled)])
    return [(text, linker.mentions(text, frame) if i in unsettled else own) for i, (text, own) in enumerate(stated)]


def _stated(row: Row, linker: Linker) -> Linked:
    text, marked = "", []
    for index, piece in enumerate(BRACKETED.split(row.question)):
        if index % 2 and (nodes := linker.named(piece)):
            marked.append(Mention(len(text), len(text) + len(piece), nodes))
        elif index % 2:
            piece = f"[{piece}]"
        text += piece
    known = (next(filter(linker.named, names), None) for names in row.topics)
    return text, [linker.locate(text, name) for name in known if name] or marked


def nodes_of_answers(rows: Sequence[Row], linker: Linker) -> dict[str, list[int]]:
    """Return the nodes that each answer stands for, by name, id or alias.

    A number is a node's id only in a file that mostly answers with ids. Elsewhere it is a count or a year.
    """
    answers = [answer for row in rows for answer in row.answers]
    ids = [answer for answer in answers if answer not in linker.by_name and answer in linker.graph.index]
    numbers = {answer for answer in ids if answer.isdecimal() and 2 * len(ids) <= len(answers)}
    return {answer: [] if answer in numbers else linker.named(answer) for answer in dict.fromkeys(answers)}

"""A trained run inside transformers' own `generate`. `kg ask` and an attached model both answer this way.

Each step is worked out from the tokens so far alone, so that a batch may hold several beams or samples of a prompt.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import LogitsProcessorList, StoppingCriteriaList

from kernel.engine.frozen.cache import Cache, Needs
from kernel.engine.frozen.trees import Item, Places
from kernel.engine.pack import PackedRuns
from kernel.engine.scoring.decoding import SEPARATOR
from kernel.engine.scoring.names import Branch, NameTree
from kernel.engine.subgraphs import SubgraphTable
from kernel.evidence.views import Shown
from kernel.mechanisms.mechanism import MechanismOutput
from kernel.questions import topic_of
from kernel.tokenizer import Tokenizer


class Row(NamedTuple):
    """One prompt, and how the run goes on from it."""

    prompt: list[int]
    shown: Shown | None  # without it, the channel stays shut
    ends: NameTree | Literal["line", "never"]  # after one of these names, at the end of the line, or as the model does


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """Give an object an attribute of its own for a while, over any that it or its class has."""
    own = vars(owner)
    before, own[name] = own.get(name), value
    try:
        yield
    finally:
        own.pop(name) if before is None else own.update({name: before})


class Steering:
    def __init__(
        self, pack: PackedRuns, tokenizer: Tokenizer, rows: Sequence[Row], table: SubgraphTable | None
    ) -> None:
        """`table` has the evidence of the rows that are shown any, in their order."""
        self.pack, self.tokenizer, self.rows, self.table = pack, tokenizer, rows, table
        self.weights = pack.named(pack.weights)
        self.found: MechanismOutput = {}  # what the mechanism made of each of those rows
        self._items = {row: item for item, row in enumerate(i for i, each in enumerate(rows) if each.shown)}
        self._stops = [*tokenizer.stops, tokenizer.first_token(SEPARATOR)]
        ending = tokenizer.pretrained.eos_token_id if tokenizer.pretrained else None
        self._end = tokenizer.newline[0] if ending is None else ending
        if table:
            topics = [(row.prompt, topic_of(row.shown.question)) for row in rows if row.shown]
            items = [Item(prompt, [[0]], tokenizer.span(prompt, *topic)) for prompt, topic in topics]
            self._cache = Cache(pack.backbone, items, Needs({pack.first}, set()))
            self._cache.fill()

    @torch.no_grad()
    def generate(self, generate: Callable[..., Any], width: int, settings: dict[str, Any]) -> Any:
        """Call `generate(**settings)`, whose prompts are the rows', padded on the left to `width` tokens."""
        model, signal, self._width = self.pack.backbone.model, list[Tensor | None]([None]), width
        prepare = model.prepare_inputs_for_generation

        @wraps(prepare)  # transformers reads its signature
        def prepare_with_signal(tokens: Tensor, *positional: Any, **named: Any) -> Any:
            inputs = prepare(tokens, *positional, **named)
            signal[0] = self._signal(tokens, inputs["input_ids"].shape[1])
            return inputs

        def keep_logits(module: object, inputs: object, output: Any) -> None:
            self._logits = output.logits[:, -1]

        steered = settings | {
            "logits_processor": LogitsProcessorList([*(settings.get("logits_processor") or ()), self._greedy]),
            "stopping_criteria": StoppingCriteriaList([*(settings.get("stopping_criteria") or ()), self._has_ended]),
        }
        with (
            replaced(model, "prepare_inputs_for_generation", prepare_with_signal),
            model.register_forward_hook(keep_logits),
        ):
            return self.pack.plainly(self.weights, 0, lambda: signal[0], lambda: generate(**steered))

    def _each(self, tokens: Tensor) -> Iterator[tuple[int, list[int]]]:
        """Yield each sequence's row and what it has said. Beams and samples of one prompt stand together."""
        for index, said in enumerate(tokens[:, self._width :].tolist()):
            yield index * len(self.rows) // len(tokens), said

    def _signal(self, tokens: Tensor, count: int) -> Tensor | None:
        """Return the signal at the last `count` tokens, [sequences, count, the mechanism's width]."""
        if self.table is None:
            return None
        device = self.pack.backbone.device
        opened = {index: row for index, (row, _) in enumerate(self._each(tokens)) if row in self._items}
        items = torch.tensor([[self._items[row] for row in opened.values()]], device=device)
        said = F.pad(tokens[list(opened), self._width :], (0, 1), value=-1).to(device)
        place = torch.arange(said.shape[1], device=device)
        read = said[:, None].where(place < place[-count:, None], -1)  # [B, positions that predict an answer token, K]
        places = Places(*(part[items] for part in self._cache.places))
        subgraphs = self.table.take(slice(1), items)
        output = self.pack.run_mechanism(self.weights, self._cache, places, subgraphs, read[None])
        self.found, whole = {name: each[0] for name, each in output.items()}, self.pack.whole_signal(output)
        assert whole is not None
        signal = whole.new_zeros(len(tokens), count, whole.shape[-1])
        for own, (index, row) in zip(whole[0], opened.items(), strict=True):
            own = torch.cat([own[: len(self.rows[row].prompt) - 1], own[-read.shape[1] :]])[-count:]
            signal[index, count - len(own) :] = own
        return signal

    @staticmethod
    def _branch(names: NameTree, said: list[int]) -> tuple[Branch, bool]:
        """Return the names that begin with what was said, and whether it has gone past the end of one."""
        branch = names.root
        for token in said:
            if token not in (children := names.children(branch)):
                return branch, True
            branch = children[token]
        return branch, False

    def _greedy(self, tokens: Tensor, scores: Tensor) -> Tensor:
        """Leave one token for each answer. It is chosen from the model's own logits, before any penalty or sampling."""
        held = scores.clone()
        for own, logits, (row, said) in zip(held, self._logits, self._each(tokens), strict=True):
            if (ends := self.rows[row].ends) != "never":
                own.fill_(-torch.inf)[int(logits.argmax()) if ends == "line" else self._of_name(ends, said, logits)] = 0
        return held

    def _of_name(self, names: NameTree, said: list[int], logits: Tensor) -> int:
        """However the model would end a name, it is made to end the text there."""
        branch, over = self._branch(names, said)
        if over:
            return self._end
        allowed = [*names.children(branch), *self._stops * (names.whole(branch) is not None)]
        token = allowed[int(logits[allowed].argmax())]
        return token if token in names.children(branch) else self._end

    def _has_ended(self, tokens: Tensor, scores: Tensor) -> Tensor:
        def ended(row: Row, said: list[int]) -> bool:
            if isinstance(row.ends, NameTree):
                return self._branch(row.ends, said)[1]
            return row.ends == "line" and "\n" in self.tokenizer.decode(said)

        return torch.tensor([ended(self.rows[row], said) for row, said in self._each(tokens)], device=tokens.device)

    def answers(self, tokens: Tensor) -> list[str | None]:
        """Return each sequence's answer as soon as it is certain, which a name often is before its end."""

        def answer(row: Row, said: list[int]) -> str | None:
            if isinstance(row.ends, NameTree):
                branch, over = self._branch(row.ends, said)
                return row.ends.whole(branch) or "" if over else row.ends.only(branch)
            line, ended, _ = self.tokenizer.decode(said).partition("\n")
            return line.strip() if ended else None

        return [answer(self.rows[row], said) for row, said in self._each(tokens)]

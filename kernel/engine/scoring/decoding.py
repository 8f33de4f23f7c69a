"""Choosing a free answer's tokens, greedily: any text up to the end of the line, or only the graph's names."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from kernel.engine.scoring.names import NameTree
from kernel.tokenizer import Tokenizer

MOST_LISTED = 10  # names in one answer
SEPARATOR = ","


class Generated(NamedTuple):
    text: str
    likelihood: float  # the log-probability of the tokens that the model had to choose
    names: list[str] | None = None  # where it was held to names: those that it listed


class Decoder(Protocol):
    """One answer in the making."""

    said: list[int]
    done: bool

    def choose(self, log_probabilities: NDArray[np.float32]) -> None: ...

    def result(self) -> Generated: ...


class OpenDecoder:
    def __init__(self, tokenizer: Tokenizer, most_tokens: int) -> None:
        self.tokenizer, self.most_tokens = tokenizer, most_tokens
        self.said: list[int] = []
        self.done, self.likelihood = False, 0.0

    def choose(self, log_probabilities: NDArray[np.float32]) -> None:
        self.said.append(int(log_probabilities.argmax()))
        self.likelihood += float(log_probabilities[self.said[-1]])
        self.done = len(self.said) >= self.most_tokens or "\n" in self.tokenizer.decode(self.said)

    def result(self) -> Generated:
        return Generated(self.tokenizer.decode(self.said).partition("\n")[0].strip(), self.likelihood)


class NameDecoder:
    """A name, and with `lists` as many more as the model goes on to give after commas."""

    def __init__(self, tokenizer: Tokenizer, tree: NameTree, room: int, *, lists: bool) -> None:
        self.tree, self.branch, self.room, self.lists = tree, tree.root, room, lists
        self.stops, self.comma = tokenizer.stops, tokenizer.first_token(SEPARATOR)
        self.said: list[int] = []
        self.names: list[str] = []
        self.done, self.likelihood = False, 0.0

    def choose(self, log_probabilities: NDArray[np.float32]) -> None:
        children, whole = self.tree.children(self.branch), self.tree.whole(self.branch)
        allowed = self.tree.tokens_after(self.branch)
        if whole is not None:
            allowed = np.concatenate([allowed, self.stops, [self.comma]])
        token = int(allowed[log_probabilities[allowed].argmax()])
        self.said.append(token)
        self.likelihood += float(log_probabilities[token])
        if token in children:
            self.branch = children[token]
            if not self.lists and (only := self.tree.only(self.branch)):
                self._finish_name(only, more=False)
        else:
            self._finish_name(str(whole), more=self.lists and token == self.comma)
        if len(self.said) >= self.room and not self.done:
            self._finish_name(self.tree.whole(self.branch) or self.tree.only(self.branch) or "", more=False)

    def _finish_name(self, name: str, *, more: bool) -> None:
        repeated = name in self.names
        self.names += [name] * bool(name and not repeated)
        self.branch, self.done = self.tree.root, repeated or not more or len(self.names) == MOST_LISTED

    def result(self) -> Generated:
        return Generated(f"{SEPARATOR} ".join(self.names), self.likelihood, self.names)

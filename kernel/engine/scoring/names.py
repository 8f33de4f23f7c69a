"""The names that a free answer may be, as a prefix tree of their tokens."""

from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from kernel.tokenizer import Tokenizer

LONGEST_NAME = 200  # characters; longer ones are paragraphs, and no answers


class Branch(NamedTuple):
    """The names that begin with the same `depth` tokens. They are neighbours, since the names are sorted."""

    start: int
    stop: int
    depth: int


class NameTree:
    def __init__(self, tokenizer: Tokenizer, names: Iterable[str]) -> None:
        usable = list({name: None for name in names if name.strip() and len(name) <= LONGEST_NAME and "\n" not in name})
        spelt = sorted(zip(map(tuple, tokenizer.names(usable)), usable, strict=True))
        self._tokens, self._names = [tokens for tokens, _ in spelt], [name for _, name in spelt]
        self.root = Branch(0, len(spelt), 0)
        self.children = lru_cache(2**16)(self._children)
        self.tokens_after = lru_cache(2**16)(lambda branch: np.fromiter(self.children(branch), np.int64))

    def _children(self, branch: Branch) -> dict[int, Branch]:
        """Return the branch that each token which may come next leads to."""
        start, stop, depth = branch
        while start < stop and len(self._tokens[start]) == depth:  # a name that ends here sorts first
            start += 1
        found = {}
        while start < stop:
            token = self._tokens[start][depth]
            end = bisect_right(self._tokens, token, start, stop, key=itemgetter(depth))
            found[token], start = Branch(start, end, depth + 1), end
        return found

    def whole(self, branch: Branch) -> str | None:
        """Return the name that ends exactly here, if there is one."""
        return self._names[branch.start] if len(self._tokens[branch.start]) == branch.depth else None

    def only(self, branch: Branch) -> str | None:
        """Return the name, if just one is left."""
        return self._names[branch.start] if branch.stop - branch.start == 1 else None

"""A model's tokenizer, and its chat template."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from kernel import models
from kernel.questions import Prompt, split_cue
from kernel.specs.spec import Backbone

ANCHOR = "a"
# Without these, some templates would put today's date in the prompt, or open a block of reasoning.
TEMPLATE_SETTINGS = {"date_string": "01 Jan 2025", "enable_thinking": False}


class Tokenizer:
    """Prompts and answers are tokenised apart, so that a name has the same tokens after every prompt."""

    def __init__(self, backbone: Backbone) -> None:
        self.pretrained = models.load_tokenizer(backbone)
        self.chats = backbone.chat and bool(self.pretrained and self.pretrained.chat_template)
        self._first: dict[str, int] = {}

    def texts(self, texts: Sequence[str]) -> list[list[int]]:
        return self._encode(texts, special=True)

    def prompts(self, prompts: Sequence[Prompt]) -> list[list[int]]:
        if not self.chats or not prompts:
            return self.texts([prompt.text for prompt in prompts])
        return list(self.pretrained(list(map(self._as_chat, prompts)), add_special_tokens=False)["input_ids"])

    def _as_chat(self, prompt: Prompt) -> str:
        """The reply starts with the prompt's cue, such as "Answer:", so a name has the tokens that it always has."""
        messages = []
        for asked, answer in [*prompt.examples, (prompt.asked, "")]:
            body, cue = split_cue(self._special_tokens.sub(lambda found: f"{found[0][0]}\u200b{found[0][1:]}", asked))
            reply = f"{cue or 'Answer:'} {self._special_tokens.sub('', answer)}".strip()
            messages += [{"role": "user", "content": body}, {"role": "assistant", "content": reply}]
        settings = {"tokenize": False, "continue_final_message": True, **TEMPLATE_SETTINGS}
        return str(self.pretrained.apply_chat_template(messages, **settings))

    @cached_property
    def _special_tokens(self) -> re.Pattern[str]:
        """Find what would end a turn if it stood in a user's text. A zero-width space inside it keeps it text."""
        special = [token.content for token in self.pretrained.added_tokens_decoder.values() if token.special]
        return re.compile("|".join(map(re.escape, special)) or "(?!)")

    def span(self, tokens: list[int], name: str, after: str) -> tuple[int, int, int]:
        """Find a name at the last place where those words follow it. Return where it starts and ends, and they end.

        A name that is not there is an empty span before the last token.
        """
        places = range(len(tokens))

        def end_of(text: str, start: int) -> int:
            return bisect_left(places, True, key=lambda at: text in self.decode(tokens[start:at]))

        def start_of(text: str) -> int:
            return bisect_left(places, True, key=lambda at: text not in self.decode(tokens[at:])) - 1

        for text, then in ((name + after, "\n"), (name + after, ""), (name, "")) if name else ():
            if (start := start_of(text + then)) >= 0:
                return start, end_of(name, start), end_of(text, start)
        return places[-1], places[-1], places[-1]

    def names(self, names: Sequence[str]) -> list[list[int]]:
        """Return each name's tokens as they are after a prompt and a space."""
        return self._continuations([f" {name}" for name in names])

    def answers(self, names: Sequence[str]) -> list[list[int]]:
        """The newline ends a name, so that "perl" does not win merely by being the start of "perl-base"."""
        return [tokens + self.newline for tokens in self.names(names)]

    @cached_property
    def newline(self) -> list[int]:
        return self._continuations(["\n"])[0]

    @cached_property
    def stops(self) -> list[int]:
        """Return the tokens with which a model may end an answer."""
        end = self.pretrained.eos_token_id if self.pretrained else None
        return [self.newline[0], self.first_token("."), *([] if end is None else [end])]

    def first_token(self, text: str) -> int:
        if text not in self._first:
            self._first[text] = self._continuations([text])[0][0]
        return self._first[text]

    def _continuations(self, texts: Sequence[str]) -> list[list[int]]:
        """Tokenised alone, a text could gain a mark for the start of a word. So each follows a word that is dropped."""
        anchor, *whole = self._encode([ANCHOR, *(ANCHOR + text for text in texts)], special=False)
        return [
            tokens[len(anchor) :] if tokens[: len(anchor)] == anchor else self._encode([text], special=False)[0]
            for text, tokens in zip(texts, whole, strict=True)
        ]

    def decode(self, tokens: list[int]) -> str:
        """The end of the text reads as the end of the line."""
        if self.pretrained is None:
            return bytes(tokens).decode(errors="replace")
        return str(self.pretrained.decode(tokens)).replace(self.pretrained.eos_token or "\n", "\n")

    def _encode(self, texts: Sequence[str], *, special: bool) -> list[list[int]]:
        if self.pretrained is None or not texts:
            return [list(text.encode()) for text in texts]
        encoded = self.pretrained(list(texts), add_special_tokens=special, split_special_tokens=True)
        return list(encoded["input_ids"])

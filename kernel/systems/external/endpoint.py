"""Talking to an OpenAI-compatible endpoint through the official client, and keeping the key to that endpoint alone."""

import os
import re
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from graphstore.errors import InputError
from kernel import consent
from kernel.failures import ExternalError
from kernel.orders import Response
from kernel.specs.settings import Settings, parse
from kernel.systems.external.system import check_variable, valid_text

SET_BY_KG = ("model", "messages", "prompt", "stream", "n", "seed", "temperature", "max_tokens")  # of a request's body
# The client would add others from the environment, which were meant for OpenAI and may hold secrets.
SENT_HEADERS = ("host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent")
LOOPBACK = ("localhost", "127.0.0.1", "::1")
TRANSIENT = (408, 409, 429)  # and every status from 500
SHORTEST_SECRET = 8  # A shorter key is a placeholder, which could be part of a right answer.
LONGEST_QUOTE = 300


class EndpointOptions(Settings):
    endpoint: str
    """The API's base URL, such as "http://127.0.0.1:8000/v1"."""
    model: str = Field(min_length=1)
    """The name that the endpoint knows the model by."""
    api_key_variable: str = ""
    """The environment variable that holds the key, such as "OPENAI_API_KEY". Without one, no key is sent."""
    instruction: str = "Reply with the answer alone. If there are several, put commas between them."
    """What opens each prompt, unless the arm has a `template`."""
    max_tokens: int = Field(default=256, ge=1)
    """The longest reply, with any reasoning before it."""
    temperature: Literal["default"] | float = 0.0
    """Above 0, or left to the server with "default", each seed is asked on its own."""
    request: dict[str, Any] = Field(default_factory=dict)
    """More keys for each request's body, such as {top_p = 0.9}. `max_completion_tokens` replaces `max_tokens`."""
    concurrency: int = Field(default=4, ge=1, le=256)
    """The most requests that are out at once."""
    retries: int = Field(default=4, ge=0, le=20)
    """How often a request is sent again after a time-out, a lost connection, a rate limit or a server's error."""
    timeout: float = Field(default=120.0, gt=0)
    """Seconds to wait for the server on each try."""


def checked(keys: dict[str, Any], where: str) -> EndpointOptions:
    """A spec is stored and shared, so nothing that could be a secret is let into it, or repeated in an error."""
    options = parse(EndpointOptions, keys, where)
    try:
        url = urlsplit(options.endpoint)
        is_plain = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        is_plain = False
    if not is_plain or not re.fullmatch(r"[!-~]+", options.endpoint) or set("@?#\\") & set(options.endpoint):
        raise InputError(
            f'{where}.endpoint must be a URL such as "http://127.0.0.1:8000/v1", with no user, password or query. A '
            "key goes in the environment variable that api_key_variable names."
        )
    if options.api_key_variable:
        check_variable(options.api_key_variable, f"{where}.api_key_variable")
    for key in (key for key in SET_BY_KG if key in options.request):
        raise InputError(f"{where}.request.{key} is set by kg. Remove it, or use the arm's own key.")
    return options.model_copy(update={"endpoint": options.endpoint.rstrip("/")})


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    text: str | None = None
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(BaseModel):
    """The client does not check a reply, and would pass on a proxy's page of HTML as one."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Endpoint:
    def __init__(self, options: EndpointOptions) -> None:
        consent.require([consent.for_endpoint(options.endpoint, options.api_key_variable)])
        try:
            import openai
        except ImportError as error:
            raise InputError("A served model needs the openai client. Install it with `pip install openai`.") from error
        self.options, self._key, url = options, _key_in(options.api_key_variable), urlsplit(options.endpoint)
        transport = openai.DefaultHttpxClient(
            follow_redirects=False,
            trust_env=url.scheme == "https" or url.hostname not in LOOPBACK,  # so that no proxy reads a local key
            event_hooks={"request": [self._sign]},
        )
        # The client is never given the key, so none of its logs or errors can hold it.
        settings: dict[str, Any] = {"api_key": "unused", "timeout": options.timeout, "max_retries": options.retries}
        self.client = openai.OpenAI(base_url=options.endpoint, http_client=transport, **settings)

    def _sign(self, request: Any) -> None:
        for name in [name for name in request.headers if name.lower() not in SENT_HEADERS]:
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def close(self) -> None:
        self.client.close()

    def complete(self, body: dict[str, Any]) -> Response:
        """Return the model's reply, or raise. Nothing that went wrong is ever passed on as an answer."""
        content = self._post(body)
        try:
            completion = _Completion.model_validate_json(content)
        except ValidationError:
            quoted = self._quoted(content.decode(errors="replace"))
            raise ExternalError(f"{self.options.endpoint} sent something that is no completion: {quoted}") from None
        choice, usage = completion.choices[0], completion.usage or _Usage()
        said = next(
            (each for each in (choice.message.content, choice.message.refusal, choice.text) if each is not None), None
        )
        answer = (said or "").rpartition("</think>")[2].partition("<think>")[0].strip()
        if choice.finish_reason == "length" and not answer:
            raise InputError(f"{self.options.model} used up its tokens before it began an answer. Raise max_tokens.")
        if said is None or choice.finish_reason in ("content_filter", "error", "abort"):
            raise ExternalError(
                f"{self.options.endpoint} gave no answer, for the reason {self._quoted(str(choice.finish_reason))}."
            )
        answer = self._without_key(answer) if len(self._key) >= SHORTEST_SECRET else answer
        tokens = usage.prompt_tokens or 0, usage.completion_tokens or 0
        return Response(valid_text(answer), 0, *tokens, cut_short=choice.finish_reason == "length")

    def _post(self, body: dict[str, Any]) -> bytes:
        import openai

        options, path = self.options, "/chat/completions" if "messages" in body else "/completions"
        tries = f"{options.retries + 1} tr{'ies' if options.retries else 'y'}"
        # A server may repeat the key in an error, so the client's errors are not kept as causes.
        try:
            return self.client.post(path, body=body, cast_to=bytes)
        except openai.APIStatusError as error:
            status, said = error.status_code, self._quoted(error.response.text)
            if status in TRANSIENT or status >= 500:
                raise ExternalError(f"{options.endpoint} answered {status} after {tries}: {said}") from None
            if status < 400:
                place = self._quoted(error.response.headers.get("location", ""))
                raise InputError(
                    f"{options.endpoint} redirects to {place}, which kg never follows. Name that as the endpoint."
                ) from None
            advice = {
                401: self._key_advice(),
                403: self._key_advice(),
                404: "Check `model`, and that `endpoint` ends in /v1.",
            }
            raise InputError(f"{options.endpoint} answered {status}: {said} {advice.get(status, '')}".strip()) from None
        except openai.APITimeoutError:
            raise ExternalError(f"{options.endpoint} was silent for {options.timeout:g} s, in {tries}.") from None
        except openai.APIConnectionError as error:
            cause = self._quoted(str(error.__cause__ or error))
            raise ExternalError(
                f"Cannot reach {options.endpoint}, in {tries}: {cause}. Is the server running?"
            ) from None

    def _key_advice(self) -> str:
        if variable := self.options.api_key_variable:
            return f"Export a valid key as {variable}, and run `kg jobs retry` from that shell."
        return "It was sent no key. Put one in the environment, and name the variable in api_key_variable."

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[the key]") if self._key else text

    def _quoted(self, text: str) -> str:
        return " ".join(self._without_key(text).split())[:LONGEST_QUOTE]


def _key_in(variable: str) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if variable and not key:
        raise InputError(
            f"${variable} is not set where this runs. A job has its worker's environment, or its Dask worker's. Export "
            "the key, and run the command or `kg jobs retry` from that shell."
        )
    if not re.fullmatch(r"[ -~]*", key):
        raise InputError(f"${variable} holds a character that no key has, such as a line break. Export it again.")
    return key

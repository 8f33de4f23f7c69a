"""A model behind an OpenAI-compatible endpoint, as a base model or with evidence as text."""

from collections.abc import Sequence
from functools import cached_property, partial
from importlib.util import find_spec
from statistics import fmean
from typing import Any

from graphstore.errors import InputError, suggestion
from graphstore.hashing import content_hash
from kernel.evidence.prompts import Prompting
from kernel.evidence.views import View
from kernel.questions import Prompt, Question, split_cue
from kernel.retrievers import RETRIEVERS
from kernel.specs.settings import choice
from kernel.specs.spec import Arm, Spec, Text
from kernel.systems.external.asking import Request, Threads
from kernel.systems.external.endpoint import Endpoint, EndpointOptions, checked
from kernel.systems.external.system import Answered, ExternalSystem, Respondent
from kernel.systems.system import SHARED_KEYS, ArmDraft, Probes

# These mean what they do for a local model.
ARM_KEYS = ("mechanism", "control", "retriever", "retrieval", "text", "examples", "template", "chat", "probes")
ROLES = ("user", "assistant")
LONGEST_WAIT = 120  # seconds that a server can ask the client to wait between two tries


class ServedModel(ExternalSystem):
    place = "an endpoint"
    Options = EndpointOptions
    also_takes = "Its arms take the keys of a local base arm or text arm, and these:"

    def arm(self, draft: ArmDraft) -> Arm:
        from kernel.systems.language_model import arms

        where, keys = draft.where, dict(draft.keys)
        self.check_task(draft)
        of_retrievers = [key for kind in RETRIEVERS.values() for key in kind.Options.model_fields]
        known = [*EndpointOptions.model_fields, *ARM_KEYS, *Text.model_fields, *of_retrievers, *SHARED_KEYS]
        for key in (key for key in keys if key not in known):
            raise InputError(f"Unknown key {where}.{key} for a served model. {suggestion(key, known)}")
        own = {key: keys.pop(key) for key in EndpointOptions.model_fields if key in keys}
        options = checked(own, where)
        choice(keys.get("mechanism"), [arms.NONE, arms.TEXT], f"{where}.mechanism")
        arm = arms.resolved(draft._replace(keys=keys))
        if arm.traits.trains:
            raise InputError(f"{where}: the retriever {arm.retriever!r} trains on a local model's states. Use another.")
        if not find_spec("openai"):
            raise InputError(f"{where}: a served model needs the openai client. Install it with `pip install openai`.")
        variables = [options.api_key_variable] * bool(options.api_key_variable)
        traits = arm.traits.model_copy(
            update={"uses_model": False, "endpoint": options.endpoint, "variables": variables}
        )
        return arm.model_copy(update={"options": options.model_dump(), "traits": traits})

    def probes(self, spec: Spec, arm: str) -> Probes:
        """Its "off" sends a base arm's prompts, so it costs nothing beside one."""
        return Probes(frozenset({"off"}), frozenset({"off", "swapped"})) if spec.arms[arm].text else Probes()

    def needs_device(self, arm: Arm) -> bool:
        return False

    def respondent(self) -> type[Respondent]:
        return ServedRun


class ServedRun(Respondent):
    @cached_property
    def options(self) -> EndpointOptions:
        return EndpointOptions(**self.arm.options)

    @cached_property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.options)

    @cached_property
    def threads(self) -> Threads:
        """The client times out a server that is silent. This ends a request to one that trickles for ever."""
        seconds = (self.options.timeout + LONGEST_WAIT) * (self.options.retries + 1)
        return Threads(self.options.concurrency, seconds, f"A request to {self.options.endpoint}")

    def answer(self, questions: Sequence[Question], probe: str = "") -> Answered:
        prompting = Prompting.of(self.arm, self.seed)
        if probe == "off":
            prompting = prompting.without_graph()
        elif probe:
            prompting = prompting._replace(view=View.of(self.arm, self.seed, probe))
        prompts, shown = prompting.prompts(self.store, questions, self.train)
        bodies = list(map(self._body, prompts, questions, strict=True))
        requests = [
            Request(content_hash([self.options.endpoint, body]), partial(self.endpoint.complete, body))
            for body in bodies
        ]
        return Answered(self.asker.ask(requests, self.threads), questions, shown)

    def _body(self, prompt: Prompt, question: Question) -> dict[str, Any]:
        """At temperature 0 the seed is left out, so that seeds with the same prompts share their requests."""
        options = self.options
        if not question.free:
            asked, cue = split_cue(prompt.asked)
            prompt = prompt._replace(asked=f"{asked}\nChoose one of: {' | '.join(question.options)}\n{cue}".rstrip())
        body: dict[str, Any] = {"model": options.model} | options.request
        body |= {} if "max_completion_tokens" in body else {"max_tokens": options.max_tokens}
        body |= {} if options.temperature == "default" else {"temperature": options.temperature}
        body |= {"seed": self.seed} if options.temperature else {}
        opening = f"{options.instruction}\n\n" if options.instruction and not self.arm.template else ""
        if self.arm.chat is False:
            return {"stop": ["\n"]} | body | {"prompt": opening + prompt.text}
        turns = [*(text for pair in prompt.examples for text in pair), prompt.asked]
        turns[0] = opening + turns[0]  # Some chat templates have no system role.
        return body | {"messages": [{"role": ROLES[i % 2], "content": text} for i, text in enumerate(turns)]}

    def figures(self, run: int, own: Answered) -> dict[str, float]:
        """A request counts towards the run that first sent it, so the runs' counts add up to what was paid for."""
        paid = [response for response in self.asker.known.values() if response.run == run]
        return {
            "prompt_tokens": fmean(response.prompt_tokens for response in own.responses),
            "cut_short": fmean(response.cut_short for response in own.responses),
            "requests": len(paid),
            "sent_tokens": sum(response.prompt_tokens for response in paid),
            "received_tokens": sum(response.completion_tokens for response in paid),
        }

    def close(self) -> None:
        super().close()
        if "endpoint" in vars(self):
            self.endpoint.close()

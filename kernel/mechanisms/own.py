"""This module loads a user's own mechanism, a plain `nn.Module`, from the code that was frozen at registration."""

import inspect
from functools import cache

from pydantic import ConfigDict
from torch import Tensor, nn

from graphstore.errors import InputError, suggestion
from kernel.mechanisms.mechanism import AnswerPrefix, Context, Mechanism, MechanismOutput, Setting
from kernel.specs.settings import Settings
from kernel.usercode import loading
from kernel.usercode.parts import Part, file_of


@cache
def load(part: Part) -> type[Mechanism]:
    """This runs the user's code, once in a process."""
    names = loading.shared(part.code).names
    modules = {key: each for key, each in names.items() if isinstance(each, type) and issubclass(each, nn.Module)}
    if part.name not in modules:
        file = file_of(part.reference)
        raise InputError(f"{file} has no nn.Module named {part.name!r}. {suggestion(part.name, modules)}")
    theirs = modules[part.name]

    class Own(Mechanism):
        reads_features = True
        scores_nodes = getattr(theirs, "scores_nodes", False)

        class Options(Settings):
            model_config = ConfigDict(extra="allow")

        @classmethod
        def takes(cls, key: str) -> bool:
            return key in inspect.signature(theirs).parameters

        def __init__(self, options: Options, setting: Setting) -> None:
            super().__init__(options, setting)
            self.own = theirs(setting, **options.model_dump())
            width = getattr(self.own, "width", None)
            if not isinstance(width, int):
                raise InputError(
                    f"{part.reference} must set self.width, the size of the vector that its forward returns."
                )
            self.width = width

        def forward(self, context: Context) -> MechanismOutput:
            found = self.own(context)
            return {"vector": found} if isinstance(found, Tensor) else dict(found)

        def readout(self, output: MechanismOutput, answer: AnswerPrefix) -> Tensor:
            # Modules that are frozen in databases of format 1 call this method "voice".
            method = getattr(self.own, "readout", None) or getattr(self.own, "voice", super().readout)
            signal: Tensor = method(output, answer)
            return signal

    return Own

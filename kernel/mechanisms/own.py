"""A user's own mechanism: a plain `nn.Module`, from the copy of its source that was stored at registration."""

import inspect
import linecache
import sys
import types
from functools import cache

from pydantic import ConfigDict
from torch import Tensor, nn

from graphstore.errors import InputError, suggestion
from graphstore.hashing import content_hash
from kernel.mechanisms.mechanism import AnswerPrefix, Context, Mechanism, MechanismOutput, Setting
from kernel.specs.settings import Settings


@cache
def load(name: str, source: str) -> type[Mechanism]:
    """`name` is "FILE.py:CLASS". This runs the source."""
    theirs = _class_in(name, source)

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
                raise InputError(f"{name} must set self.width, the size of the vector that its forward returns.")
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


def check_options(name: str, source: str, options: dict[str, object], where: str) -> None:
    try:
        inspect.signature(_class_in(name, source)).bind(None, **options)
    except TypeError as error:
        raise InputError(f"{where}: {name}(setting, **options) cannot be called: {error}.") from error


@cache
def _class_in(name: str, source: str) -> type[nn.Module]:
    file, _, class_name = name.rpartition(":")
    module = types.ModuleType(f"kg_mechanism_{content_hash(source)[:12]}")
    sys.modules[module.__name__] = module
    label = f"<{file}, as registered>"  # tracebacks then quote this copy, and not the file as it is now
    linecache.cache[label] = len(source), None, source.splitlines(keepends=True), label
    try:
        exec(compile(source, label, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{file} cannot be loaded: {type(error).__name__}: {error}") from error
    modules = {key: v for key, v in vars(module).items() if isinstance(v, type) and issubclass(v, nn.Module)}
    if class_name not in modules:
        raise InputError(f"{file} has no nn.Module named {class_name!r}. {suggestion(class_name, modules)}")
    return modules[class_name]

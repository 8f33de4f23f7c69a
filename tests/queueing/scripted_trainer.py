"""The real trainer process with a script in place of the engine, so that it starts fast and fails to order.

The experiment's id is the script: `raises`, `hangs`, ... Whatever does not fail finishes each run at chance.
"""

import errno
import hashlib
import math
import os
import signal
import time
from pathlib import Path

from graphstore.errors import InputError
from kernel import trainer
from kernel.orders import Checkpointed, Finished, Metrics, Progress, Started
from kernel.predictions import Choices


class OutOfMemoryError(RuntimeError):
    pass


def misbehave(script, folder):
    match script:
        case "raises":
            raise ZeroDivisionError("on purpose")
        case "refuses":
            raise InputError("The model has changed.")
        case "crashes":
            os.kill(os.getpid(), signal.SIGSEGV)
        case "is-killed":
            os.kill(os.getpid(), signal.SIGKILL)
        case "hangs":
            time.sleep(600)
        case "compiles":
            until = time.monotonic() + 3.5
            while time.monotonic() < until:
                pass
        case "overflows":
            raise OutOfMemoryError("Tried to allocate 9 GiB")
        case "imitates":
            raise InputError("The disk is full. Out of memory. DamagedCheckpointError. The trainer was killed.")
        case "downloads" if not (folder / "go").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def save(order, pack, step):
    data = f"{step} {order.spec.id}".encode()
    path = Path(order.checkpoints) / f"pack-{pack.id}-{hashlib.sha256(data).hexdigest()[:16]}.safetensors"
    path.write_bytes(data)
    return Checkpointed(pack.id, str(path), 0, step)


def carry_out(order, emit, stopping):
    folder, script = Path(order.checkpoints).parents[1], order.spec.id
    code = {"fingerprint": os.environ.get("SCRIPTED_CODE", "scripted")}
    emit(Started({"device": os.environ.get("CUDA_VISIBLE_DEVICES", ""), "precision": "fp32", "code": code}))
    for pack in order.packs:
        emit(Progress(f"training pack {pack.id}", pack.id, 0, None))
        misbehave("raises" if script == "core-raises" and pack.runs[0].arm == "core" else script, folder)
        if script == "fits-two-runs" and len(pack.runs) > 2:
            misbehave("overflows", folder)
        value = math.nan if script == "diverges" else 1.0
        step = int(Path(pack.checkpoint).read_text().split()[0]) if pack.checkpoint else 0
        emit(Metrics([run.id for run in pack.runs], ["loss"], step + 1, [[[value]]] * len(pack.runs)))
        while script.startswith("waits") and not (folder / "go").exists():
            if stopping():
                emit(save(order, pack, step + 1))
                return
            time.sleep(0.01)
        if script.endswith("saves"):
            emit(save(order, pack, step + 1))
        for run in pack.runs:
            options = [[value] * len(question.options) for question in order.held_out]
            answers = [question.answer for question in order.held_out]
            scores = Choices(options, answers, [0 if value == 1 else -1] * len(answers), [value] * len(answers))
            emit(Finished(run.id, dict.fromkeys(["", *order.spec.arms[run.arm].probes], scores)))


if __name__ == "__main__":
    trainer.carry_out = carry_out
    os._exit(trainer.main())

"""The trainer process: `python -P -m kernel.trainer EVENTS_FD`, with a work order on one line of stdin.

It never opens the database. It writes one event a line to its own pipe, checkpoints and exits on SIGTERM,
and exits at once when stdin closes, which means that its worker is gone.
"""

import ctypes
import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable

from graphstore import gc
from graphstore.errors import InputError
from kernel import consent, failures, orders

PR_SET_PDEATHSIG = 1


def carry_out(order: orders.WorkOrder, emit: orders.Emit, stopping: Callable[[], bool] = lambda: False) -> None:
    from kernel import packing, systems  # here, so that a broken torch is reported like any failure
    from kernel.training import gpu_faults

    if order.device != "cpu" and packing.needs_device(order.spec) and (fault := gpu_faults.find()):
        raise InputError(fault)
    systems.run(order, emit, stopping)


def main() -> int:
    gc.collect_seldom()
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    faulthandler.enable()  # a crash in native code, or the SIGABRT that ends a hang, leaves its stack in the log
    if sys.platform == "linux":  # this works even on a trainer that is too stuck to see stdin close
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    order = orders.WorkOrder.from_json(sys.stdin.buffer.readline())
    consent.assume(order.consented)
    threading.Thread(target=_exit_with_the_worker, daemon=True).start()
    os.set_inheritable(events := int(sys.argv[1]), False)
    # The pipe stays open to the very end: the worker answers its closing by closing stdin.
    with os.fdopen(events, "w", encoding="utf-8", closefd=False) as pipe:

        def emit(event: orders.Event) -> None:
            print(orders.encode(event), file=pipe, flush=True)

        try:
            carry_out(order, emit, stop.is_set)
        except Exception as error:
            emit(failures.from_error(error))
            return 1
    return 0


def _exit_with_the_worker() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    os._exit(main())  # torch takes a second to tear down, while the next job waits for the device

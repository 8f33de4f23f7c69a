"""The trainer process: `python -P -m kernel.trainer EVENTS_FD`, with a work order on one line of stdin.

It never opens the database. It writes one event a line to its own pipe, checkpoints and exits on SIGTERM,
and exits at once when stdin closes, which means that its worker is gone.
"""

import os
import signal
import sys
import threading
import traceback

from graphstore.errors import InputError
from kernel import orders


def main() -> int:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    order = orders.WorkOrder.from_json(sys.stdin.buffer.readline())
    threading.Thread(target=_exit_with_the_worker, daemon=True).start()
    with os.fdopen(int(sys.argv[1]), "w", encoding="utf-8") as pipe:

        def emit(event: orders.Event) -> None:
            print(orders.encode(event), file=pipe, flush=True)

        try:
            from kernel.engine import sweep  # here, so that a broken torch is reported like any failure

            sweep.run(order, emit, stop.is_set)
        except Exception as error:
            theirs = isinstance(error, InputError)
            message = str(error) if theirs else f"{type(error).__name__}: {error}"
            emit(orders.Failed(message, traceback.format_exc(), retry=not theirs))
            return 1
    return 0


def _exit_with_the_worker() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(main())

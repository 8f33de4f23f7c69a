"""Making calls to an outside system, a few at a time, and never the same one twice."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from kernel.failures import ExternalError
from kernel.orders import Emit, Responded, Response
from kernel.training.progress import ProgressEstimator

TICK_SECONDS = 0.5


class StoppedError(Exception):
    """The trainer was asked to stop, and has reported every response that it was waiting for."""


class Request(NamedTuple):
    key: str  # a hash of all that decides its response
    call: Callable[[], Response]


class Threads:
    """These make the calls, so that the main thread can report progress and give up on a call that never returns."""

    def __init__(self, count: int, seconds: float, name: str) -> None:
        self.count, self.seconds, self.name = count, seconds, name
        self.pool = ThreadPool(count)  # Unlike those of concurrent.futures, its threads do not keep a process alive.


class Asker:
    def __init__(
        self,
        known: Mapping[str, Response] | None = None,
        emit: Emit = lambda event: None,
        stopping: Callable[[], bool] = lambda: False,
    ) -> None:
        self.known, self.emit, self.stopping = dict(known or {}), emit, stopping
        self.progress = ProgressEstimator(emit)
        self.advance = self.progress.counter("asking", 1)
        self.run = 0  # the one that new responses are put down to

    def ask(
        self, requests: Sequence[Request], threads: Threads, prepare: Callable[[], object] = lambda: None
    ) -> list[Response]:
        """Return each request's response. `prepare` is called first, unless all of them are known already."""
        new = {request.key: request.call for request in requests if request.key not in self.known}
        self.progress.planned["asking"] -= len(requests) - len(new)
        if new:
            deque(self._results({"": prepare}, threads))
            self.emit(Responded({}))
        for key, response in self._results(new, threads):
            self.known[key] = response._replace(run=self.run)
            self.emit(Responded({key: self.known[key]}))
            self.advance(1)
        return [self.known[request.key] for request in requests]

    def _results[T](self, calls: Mapping[str, Callable[[], T]], threads: Threads) -> Iterator[tuple[str, T]]:
        """Yield results as they come. After a failure or a stop, the calls that are out are waited for, and no more."""
        waiting, began, errors = deque(calls), dict[str, float](), list[BaseException]()
        ended: SimpleQueue[tuple[str, Any]] = SimpleQueue()

        def end(key: str, outcome: object) -> None:
            ended.put((key, outcome))

        while True:
            while waiting and len(began) < threads.count and not errors and not self.stopping():
                began[key := waiting.popleft()] = time.monotonic()
                threads.pool.apply_async(calls[key], callback=partial(end, key), error_callback=partial(end, key))
            if not began:
                break
            try:
                key, outcome = ended.get(timeout=min(TICK_SECONDS, threads.seconds))
            except Empty:
                self.advance(0)  # The worker takes a trainer that is silent for long to be hung.
            else:
                began.pop(key, None)
                if isinstance(outcome, BaseException):
                    errors.append(outcome)
                else:
                    yield key, outcome
            for key in [key for key, at in began.items() if time.monotonic() - at > threads.seconds and ended.empty()]:
                del began[key]
                late = (
                    f"{threads.name} did not return within {threads.seconds:g} s. If it needs longer, raise `timeout`."
                )
                errors.append(ExternalError(late))
        if errors:
            raise errors[0]
        if waiting:
            raise StoppedError

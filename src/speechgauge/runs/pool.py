"""Running orders on this machine's cores.

Each worker is a process with an executor of its own. So a crash or a hang is known to come from
one order, and costs only that row.
"""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from itertools import groupby
from pickle import PicklingError

import loky
import psutil

from speechgauge.errors import InputError
from speechgauge.runs.task import Bench, Order, Outcome

_IN_FLIGHT = 2
"""Orders per worker: one at work and one waiting, so that it never idles."""
_IDLE_S = 60
_ENVIRONMENT = {
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
    ),
    "VECLIB_MAXIMUM_THREADS": "1",
    # Without these, glibc hands every spectrogram's pages back and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
_BENCH = Bench()


def cores() -> int:
    """Return the number of cores that this process may use."""
    return loky.cpu_count()


def grouped(orders: Iterable[Order]) -> Iterator[list[Order]]:
    """Yield the runs of orders that share their preparation."""
    for _, group in groupby(orders, key=lambda order: order.group or order.number):
        yield list(group)


class Pool:
    """Up to ``size`` worker processes, started when first needed."""

    def __init__(self, size: int) -> None:
        self._workers = [_Worker() for _ in range(size)]

    def run(self, orders: Iterable[Order]) -> Iterator[tuple[int, Outcome]]:
        """Yield each order's number and outcome as it finishes."""
        groups = grouped(orders)
        while True:
            for depth in range(_IN_FLIGHT):
                for worker in self._workers:
                    if len(worker.sent) == depth:
                        if not worker.waiting:
                            worker.waiting.extend(next(groups, []) or self._share(worker))
                        worker.send()
            busy = [worker for worker in self._workers if worker.sent]
            if not busy:
                return
            patience = min(worker.deadline() for worker in busy) - time.monotonic()
            wait([w.sent[0][1] for w in busy], min(max(patience, 0), 1), FIRST_COMPLETED)
            for worker in busy:
                yield from worker.collect()

    def close(self) -> None:
        """Stop every worker at once, with any program that it started."""
        for worker in self._workers:
            worker.stop()

    def _share(self, idle: "_Worker") -> list[Order]:
        """Take the later half of the longest queue, so that the last group uses every core."""
        queue = max((worker.waiting for worker in self._workers), key=len)
        return [] if idle.sent else [queue.pop() for _ in range((len(queue) + 1) // 2)][::-1]


class _Worker:
    def __init__(self) -> None:
        self.waiting: deque[Order] = deque()
        self.sent: deque[tuple[Order, Future[Outcome]]] = deque()
        self._executor: loky.ProcessPoolExecutor | None = None
        self._since = 0.0

    def send(self) -> None:
        if not self.waiting:
            return
        if self._executor is None:
            self._executor = loky.ProcessPoolExecutor(
                1,
                timeout=_IDLE_S,
                initializer=_settle_in,
                initargs=(os.getpid(),),
                env=_ENVIRONMENT,
            )
        if not self.sent:
            self._since = time.monotonic()
        try:
            future = self._executor.submit(_carry_out, self.waiting[0])
        except loky.BrokenProcessPool:
            if not self.sent:  # It died between two orders, so neither is to blame.
                self.stop()
                self.send()
        else:
            self.sent.append((self.waiting.popleft(), future))

    def deadline(self) -> float:
        return self._since + self.sent[0][0].time_limit_s

    def collect(self) -> Iterator[tuple[int, Outcome]]:
        while self.sent and (self.sent[0][1].done() or time.monotonic() > self.deadline()):
            order, future = self.sent.popleft()
            self._since = time.monotonic()
            try:
                outcome = future.result(timeout=0)
            except PicklingError:
                raise InputError(
                    "the callable cannot be sent to a worker process; define it in a module, "
                    "or pass jobs=0 to run in this process"
                ) from None
            except (TimeoutError, loky.BrokenProcessPool) as error:
                outcome = Outcome(error=_reason(error, order))
                self.waiting.extendleft(unfinished for unfinished, _ in reversed(self.sent))
                self.stop()
            yield order.number, outcome

    def stop(self) -> None:
        self.sent.clear()
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def _reason(error: Exception, order: Order) -> str:
    if isinstance(error, TimeoutError):
        return (
            f"the worker hung: timed out after {order.time_limit_s:g} s; "
            "raise --timeout if the row is only slow"
        )
    codes = str(error).partition("exit codes of the workers are ")[2].partition("\n")[0]
    how = f" with {codes.strip('{}')}" if codes else f" ({error})"
    return f"the worker crashed{how}; check this row's files, its system and the free memory"


def _carry_out(order: Order) -> Outcome:
    return _BENCH.run(order)


def _settle_in(parent: int) -> None:
    # Ctrl-C reaches the whole process group, and is the parent's to deal with.
    signal.signal(signal.SIGINT, lambda *_: None)
    os.dup2(2, 1)  # What a user's code prints must not end up in --json.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """Leave nothing running if the parent is killed outright."""
    while os.getppid() == parent if os.name == "posix" else psutil.pid_exists(parent):
        time.sleep(0.5)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)

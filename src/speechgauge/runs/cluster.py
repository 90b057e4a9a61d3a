"""Running orders on Dask distributed.

A Dask task hands a few orders to a local worker process of its own. Crashes, hangs and thread
limits are then dealt with exactly as on one machine, and PESQ never holds a Dask worker's GIL.
"""

import multiprocessing
import pickle
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

from speechgauge.errors import InputError, MissingDependencyError
from speechgauge.runs.pool import Pool, grouped
from speechgauge.runs.task import Order, Outcome

BATCH = 10
"""Orders per Dask task, all of one group."""
IN_FLIGHT_PER_THREAD = 3
_CONNECT_S = 10
_LOCAL = threading.local()


class Cluster:
    """A scheduler, by its address or through a ``distributed.Client`` that the caller keeps."""

    def __init__(self, scheduler: Any) -> None:
        try:
            import distributed
        except ImportError:
            raise MissingDependencyError.extra("--scheduler", "cluster") from None
        self._own = isinstance(scheduler, str)
        self._sent: dict[Any, list[Order]] = {}
        try:
            if self._own:  # A client that fails on the address itself hangs as it closes.
                distributed.comm.get_address_host_port(scheduler)
            self._client = (
                distributed.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
                if self._own
                else scheduler
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {scheduler} ({error}); give one such as tcp://HOST:8786"
            ) from None

    def run(self, orders: Iterable[Order]) -> Iterator[tuple[int, Outcome]]:
        """Yield each order's number and outcome as its batch finishes."""
        import cloudpickle
        import distributed

        batches = (g[n : n + BATCH] for g in grouped(orders) for n in range(0, len(g), BATCH))
        finished = distributed.as_completed(loop=self._client.loop)
        limit, counted = 0, -1e9
        while True:
            if time.monotonic() > counted + 2:  # Workers come and go under a batch system.
                limit = IN_FLIGHT_PER_THREAD * max(sum(self._client.nthreads().values()), 1)
                counted = time.monotonic()
            while len(self._sent) < limit and (batch := next(batches, None)):
                future = self._client.submit(run_batch, cloudpickle.dumps(batch), pure=False)
                self._sent[future] = batch
                finished.add(future)
            if not self._sent:
                return
            future = next(finished)
            batch = self._sent.pop(future)
            try:
                outcomes = future.result()
            except Exception as error:
                if self._client.status != "running":
                    raise InputError(
                        "the Dask scheduler is gone; start it and run the same command to resume"
                    ) from None
                reason = f"failed on the cluster with {type(error).__name__}: {error}"
                outcomes = [(order.number, Outcome(error=reason)) for order in batch]
            yield from outcomes

    def close(self) -> None:
        """Withdraw what has not finished."""
        if self._sent and self._client.status == "running":
            self._client.cancel(list(self._sent))
        if self._own:
            self._client.close()


def run_batch(pickled: bytes) -> list[tuple[int, Outcome]]:
    """Carry out orders on a Dask worker. They come as bytes, which Dask does not look into."""
    if not hasattr(_LOCAL, "pool"):
        # A daemon may have no children, lest they outlive it. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        _LOCAL.pool = Pool(1)
    return list(_LOCAL.pool.run(pickle.loads(pickled)))

"""The one runner: it reuses stored rows, has the others measured, and stores them as they come."""

import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

from speechgauge.errors import InputError
from speechgauge.runs.folder import RunFolder
from speechgauge.runs.journal import Journal
from speechgauge.runs.pool import Pool, cores
from speechgauge.runs.task import GENERAL, Bench, Order, Outcome, Task

MAX_ROWS = 2_000_000
TIME_LIMIT_S, TIME_LIMIT_PER_AUDIO_S = 120.0, 10.0


def check_size(rows: int, where: str) -> None:
    """Refuse a study past the limit, before its rows are made."""
    if rows > MAX_ROWS:
        raise InputError(
            f"{where}: {rows:,} rows are past the limit of {MAX_ROWS:,}; split it into several runs"
        )


@dataclass(frozen=True)
class Runner:
    """How tasks are run. ``jobs=0`` runs them in this process, with no guard against crashes."""

    jobs: int | None = None
    scheduler: Any = None
    timeout: float | None = None
    reuse_outside: bool = False
    progress: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and not 0 <= self.jobs <= 1024:
            raise InputError(f"--jobs {self.jobs} cannot be used; leave it out to use all cores")
        if self.timeout is not None and not self.timeout > 0:
            raise InputError("--timeout needs a number of seconds above 0")

    def run(
        self, tasks: Sequence[Task], folder: RunFolder | None = None
    ) -> tuple[list[Outcome], int]:
        """Return the outcomes in the order of the tasks, and how many were reused."""
        with ExitStack() as stack:
            journal = stack.enter_context(closing(Journal(folder, tasks))) if folder else None
            outcomes, pending = [], {}
            for number, task in enumerate(tasks):
                outcome, missing = Outcome(), list(task.measures)
                if journal and (self.reuse_outside or not task.outside):
                    outcome, missing = journal.recall(number)
                outcomes.append(outcome)
                if missing:
                    pending[number] = missing
            run = uuid.uuid4().hex
            orders = (self._order(n, tasks[n], pending[n], run) for n in _gathered(pending, tasks))
            finished = self._carry_out(orders, stack) if pending else iter(())
            for number, outcome in self._shown(finished, len(pending), stack):
                outcomes[number] = _completed(outcome, outcomes[number], tasks[number])
                if journal and not outcome.error:
                    journal.keep(number, outcome)
        return outcomes, len(tasks) - len(pending)

    def _order(self, number: int, task: Task, names: list[str], run: str) -> Order:
        audio = max((source.header[1] for source in task.sources if source.header), default=0)
        limit = self.timeout or TIME_LIMIT_S + TIME_LIMIT_PER_AUDIO_S * audio + task.extra_time_s
        return Order(number, task.job, names, task.group and f"{run} {task.group}", limit)

    def _carry_out(
        self, orders: Iterable[Order], stack: ExitStack
    ) -> Iterator[tuple[int, Outcome]]:
        if self.scheduler is not None:
            from speechgauge.runs.cluster import Cluster

            return stack.enter_context(closing(Cluster(self.scheduler))).run(orders)
        if self.jobs == 0:
            bench = Bench()
            return ((order.number, bench.run(order)) for order in orders)
        return stack.enter_context(closing(Pool(self.jobs or cores()))).run(orders)

    def _shown(
        self, finished: Iterator[tuple[int, Outcome]], total: int, stack: ExitStack
    ) -> Iterable[tuple[int, Outcome]]:
        if not (self.progress and total > 1 and sys.stderr.isatty()):
            return finished
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        bar = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        return stack.enter_context(bar).track(finished, total, description="Measuring")


def _gathered(numbers: Iterable[int], tasks: Sequence[Task]) -> list[int]:
    """Bring the tasks of each group together, so that they share its preparation."""
    groups: dict[str | int, list[int]] = {}
    for number in numbers:
        groups.setdefault(tasks[number].group or number, []).append(number)
    return [number for group in groups.values() for number in group]


def _completed(outcome: Outcome, stored: Outcome, task: Task) -> Outcome:
    """Join new measures to a row's stored ones."""
    if not outcome.error:
        outcome.values = stored.values | outcome.values
        outcome.notes = stored.notes | outcome.notes
        outcome.timelines = stored.timelines | outcome.timelines
        if outcome.lacking and not outcome.values.keys() & task.measures.keys():
            outcome.error, outcome.notes = outcome.lacking, {GENERAL: outcome.notes[GENERAL]}
    return outcome

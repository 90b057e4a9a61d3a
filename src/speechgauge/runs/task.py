"""One row's work, and what comes of it."""

import hashlib
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from speechgauge.audio.files import AudioSource
from speechgauge.errors import SpeechGaugeError

GENERAL = ""
"""The key of the notes that concern a whole row, and not one measure."""


@dataclass
class Outcome:
    """A row's values. Notes and timelines are kept by measure, so that one can be redone alone."""

    values: dict[str, Any] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=lambda: {GENERAL: []})
    timelines: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    lacking: str = ""
    """Why measures have no value. If none of the row's has one, this becomes its error."""
    seconds: float = 0.0
    attachment: Any = None
    """Anything for the caller that is not a column. It is never stored."""


class Job(Protocol):
    """Picklable work. Tasks of one group share what the first one's ``prepare`` returns."""

    def prepare(self, notes: list[str]) -> Any:
        """Do the work that a group has in common."""

    def measure(self, prepared: Any, names: Sequence[str], outcome: Outcome) -> None:
        """Put the named measures into ``outcome``."""


@dataclass(frozen=True, slots=True)
class Task:
    """One row.

    ``labels`` are its leading columns. ``sources`` and ``settings`` are all that decides its
    values, and ``measures`` gives the edition of each measure. An ``outside`` task depends on code
    that we cannot hash, and may take ``extra_time_s`` longer.
    """

    labels: Mapping[str, Any]
    job: Job
    sources: Sequence[AudioSource]
    settings: Mapping[str, Any]
    measures: Mapping[str, str]
    group: str | None = None
    outside: bool = False
    extra_time_s: float = 0.0

    def identity(self) -> str:
        """Return a hash of which row this is: the same files under the same settings."""
        return digest([self.settings, [str(s.path or s.sha256 or s.name) for s in self.sources]])

    def key(self) -> str:
        """Return a hash of what goes into the row, wherever the files lie."""
        return digest([self.settings, [(s.sha256, s.channel, s.rate) for s in self.sources]])


@dataclass(frozen=True, slots=True)
class Order:
    """What a worker needs of a task."""

    number: int
    job: Job
    names: Sequence[str]
    group: str | None
    time_limit_s: float


class Bench:
    """Carries out orders in one process, and keeps the last group's preparation."""

    def __init__(self) -> None:
        self._group: str | None = None
        self._prepared: Any = None
        self._notes: list[str] = []

    def run(self, order: Order) -> Outcome:
        """Return the outcome. Whatever goes wrong becomes its error."""
        outcome, start = Outcome(), time.perf_counter()
        try:
            if order.group is None or order.group != self._group:
                self._group, self._prepared, self._notes = None, None, []
                self._prepared = order.job.prepare(self._notes)
                self._group = order.group
            outcome.notes[GENERAL] += self._notes
            order.job.measure(self._prepared, order.names, outcome)
        except SpeechGaugeError as error:
            outcome.error = str(error)
        except Exception as error:
            outcome.error = f"failed unexpectedly with {type(error).__name__}: {error}"
        if outcome.error:
            outcome.values = {k: v for k, v in outcome.values.items() if k not in order.names}
            outcome.timelines = {}
        outcome.seconds = time.perf_counter() - start
        return outcome


def digest(value: Any) -> str:
    """Return a hash of plain values."""
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def seed_from(*values: Any) -> int:
    """Return a seed that depends on these values alone, and not on a row's place in its study."""
    return int(digest(values)[:15], 16)

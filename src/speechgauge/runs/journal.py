"""Finished rows, one JSON line each, appended as they come.

A line holds the row's ``identity``, the ``key`` of what went into it, the edition of each of its
``measures``, and its ``values``, ``notes`` and ``timelines``. A later line replaces an earlier
one. A line torn by a crash or a full disk is dropped. Failed rows are not kept, so they are tried
again.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from speechgauge.runs.folder import JOURNAL, RunFolder, write_whole, writing
from speechgauge.runs.task import Outcome, Task

_FIELDS = {"identity", "key", "measures", "values", "notes", "timelines"}


class Journal:
    """The stored rows of a study that is the same as the folder's, or wider."""

    def __init__(self, folder: RunFolder, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self._names = [(task.identity(), task.key()) for task in tasks]
        wanted = {
            name: t.measures for t, both in zip(tasks, self._names, strict=True) for name in both
        }
        records, tidy = _read(folder)
        kept, lost = [], 0
        for record in records:
            measures = wanted.get(record["identity"]) or wanted.get(record["key"])
            if measures is None or not record["measures"].keys() <= measures.keys():
                lost += 1
                record["measures"] = {
                    k: v for k, v in record["measures"].items() if k in (measures or {})
                }
            if measures is not None:
                kept.append(record)
        if lost:
            folder.give_way(f"holds {lost:,} rows with files, settings or measures not in this run")
        self._path = folder.begin()
        if lost or not tidy:
            write_whole(self._path, b"".join(map(_line, kept)))
        self._by_key = {record["key"]: record for record in kept}
        with writing(self._path):
            self._file = self._path.open("ab", buffering=0)

    def recall(self, number: int) -> tuple[Outcome, list[str]]:
        """Return what is stored of a task, and the measures that it still lacks."""
        measures = self._tasks[number].measures
        record = self._by_key.get(self._names[number][1])
        if record is None:
            return Outcome(), list(measures)
        missing = [name for name in measures if record["measures"].get(name) != measures[name]]
        stale = record["notes"].keys() - (measures.keys() - set(missing)) - {""}
        values, notes, timelines = (
            {name: item for name, item in record[part].items() if name not in stale}
            for part in ("values", "notes", "timelines")
        )
        return Outcome(values, notes, timelines), missing

    def keep(self, number: int, outcome: Outcome) -> None:
        """Store a finished row."""
        identity, key = self._names[number]
        record = {
            "identity": identity,
            "key": key,
            "measures": self._tasks[number].measures,
            "values": outcome.values,
            "notes": {name: [] for name in self._tasks[number].measures} | outcome.notes,
            "timelines": outcome.timelines,
        }
        rest = memoryview(_line(record))
        with writing(self._path):
            while rest:
                rest = rest[self._file.write(rest) :]

    def close(self) -> None:
        """Close the file."""
        self._file.close()


def _line(record: dict[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _read(folder: RunFolder) -> tuple[list[dict[str, Any]], bool]:
    """Return the current records, and whether the file holds nothing else."""
    path = folder.path / JOURNAL
    latest, lines, ended = {}, 0, True
    if path.exists():
        with writing(path), path.open("rb") as file:
            for line in file:
                lines, ended = lines + 1, line.endswith(b"\n")
                with suppress(ValueError, AttributeError):
                    if (record := json.loads(line)).keys() >= _FIELDS:
                        latest[record["identity"]] = record
    return list(latest.values()), ended and lines == len(latest)

"""Traces of lost frames: a 0 for each 20 ms frame that arrives, and a 1 for each that is lost."""

import re
from pathlib import Path

from speechgauge.errors import InputError
from speechgauge.inputs.text import read_text

MAX_BYTES = 20_000_000
_MARKS = re.compile(r"[01\s,;\"]*")


def read_trace(path: Path) -> bytes:
    """Return one byte per frame. Separators, comments after # and a heading are passed over."""
    marks = bytearray()
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        cells = re.sub(r"(?<=[01])\.0+\b", "", line.partition("#")[0])
        if _MARKS.fullmatch(cells):
            marks += bytes(mark == "1" for mark in cells if mark in "01")
        elif marks or not re.search(r"[^\W\d]", cells):
            raise InputError(
                f"{path}, line {number}: '{line[:40]}' is not part of a trace; write one 0 for "
                "each frame that arrives and one 1 for each that is lost, and nothing else"
            )
    if not marks:
        raise InputError(f"{path}: holds no frames; write 0 for one that arrives and 1 for a loss")
    return bytes(marks)

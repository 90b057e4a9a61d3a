"""Writing a command's audio without destroying what it was made from."""

from collections.abc import Iterable
from pathlib import Path

from speechgauge.audio.files import AudioSource, write_audio
from speechgauge.audio.signal import Signal
from speechgauge.errors import OutputError
from speechgauge.inputs.corpus import PathLike


def write_beside(sources: Iterable[AudioSource], to: PathLike | None, signal: Signal) -> None:
    """Write a signal, if there is a path for it that is none of its sources."""
    if to is None:
        return
    if Path(to).exists() and any(s.path and s.path.samefile(to) for s in sources):
        raise OutputError(f"{to}: is also an input, and would be lost; choose another name")
    write_audio(to, signal)

"""AMR-NB and AMR-WB, by the ``ffmpeg`` program with the OpenCORE and VisualOn libraries.

A lost frame is replaced by a header of one byte that says so, and the decoder conceals it.
ffmpeg's own AMR decoders would drop such frames and shorten the audio.
"""

import subprocess
from dataclasses import dataclass
from functools import cache

import numpy as np

from speechgauge.audio.signal import Signal
from speechgauge.errors import MissingDependencyError, SystemFailedError
from speechgauge.systems.channels.codec import Call, Codec

_REMEDY = "On Debian or Ubuntu, run: apt-get install ffmpeg libavcodec-extra"


@dataclass(frozen=True)
class _Amr:
    encoder: str
    decoder: str
    magic: bytes
    lost_frame: bytes

    def run(self, call: Call) -> Signal:
        pcm = ["-f", "s16le", "-ar", str(call.rate), "-ac", "1"]
        coding = ["-c:a", self.encoder, "-b:a", str(round(1000 * call.mode)), "-f", "amr"]
        stream = _ffmpeg(
            [*pcm, "-i", "pipe:", *coding, "pipe:"], call.frames.astype("<i2").tobytes()
        )
        size, start = 1 + -(-round(20 * call.mode) // 8), len(self.magic)
        received = b"".join(
            self.lost_frame if lost else stream[start + number * size : start + (number + 1) * size]
            for number, lost in enumerate(call.lost)
        )
        decoding = ["-f", "amr", "-c:a", self.decoder, "-i", "pipe:", *pcm, "pipe:"]
        samples = np.frombuffer(_ffmpeg(decoding, self.magic + received), "<i2")
        if samples.size != call.frames.size:
            raise SystemFailedError(f"this ffmpeg's {self.decoder} drops frames. {_REMEDY}")
        return Signal(samples, call.rate)

    def engine(self) -> str:
        for kind, name in (("-encoders", self.encoder), ("-decoders", self.decoder)):
            if name not in _answer(kind).split():
                raise MissingDependencyError(f"AMR needs an ffmpeg that has {name}. {_REMEDY}")
        return " ".join(_answer("-version").split()[:3])


@cache
def _answer(option: str) -> str:
    return _ffmpeg([option], b"").decode(errors="replace")


def _ffmpeg(arguments: list[str], data: bytes) -> bytes:
    command = ["ffmpeg", "-hide_banner", "-loglevel", "error", *arguments]
    try:
        done = subprocess.run(command, input=data, capture_output=True, check=False)
    except OSError:
        raise MissingDependencyError(f"AMR needs the program ffmpeg. {_REMEDY}") from None
    if done.returncode:
        words = " ".join(done.stderr.decode(errors="replace").split())[-300:]
        raise SystemFailedError(f"ffmpeg failed ({words}). {_REMEDY}")
    return done.stdout


_NB = _Amr("libopencore_amrnb", "libopencore_amrnb", b"#!AMR\n", b"\x7c")
_WB = _Amr("libvo_amrwbenc", "libopencore_amrwb", b"#!AMR-WB\n", b"\x74")
_NB_MODES = (4.75, 5.15, 5.9, 6.7, 7.4, 7.95, 10.2, 12.2)
_WB_MODES = (6.6, 8.85, 12.65, 14.25, 15.85, 18.25, 19.85, 23.05, 23.85)

AMR_NB = Codec(_NB.run, 8000, _NB.engine, _NB_MODES, 12.2, delay_s=0.005)
AMR_WB = Codec(_WB.run, 16_000, _WB.engine, _WB_MODES, 12.65, delay_s=95 / 16_000)

"""G.711 and GSM full rate, by libsndfile."""

import io
from functools import partial

import numpy as np
import soundfile

from speechgauge.audio.signal import Signal
from speechgauge.systems.channels.codec import Call, Codec, Frames


def _encode(frames: Frames, subtype: str) -> bytes:
    stream = io.BytesIO()
    soundfile.write(stream, frames.ravel(), 8000, subtype, format="RAW")
    return stream.getvalue()


def _decode(stream: bytes, subtype: str, count: int) -> Frames:
    with soundfile.SoundFile(io.BytesIO(stream), "r", 8000, 1, subtype, format="RAW") as file:
        return file.read(count, "int16")


def _g711(subtype: str, call: Call) -> Signal:
    return call.silenced(_decode(_encode(call.frames, subtype), subtype, call.frames.size))


def _gsm(call: Call) -> Signal:
    """Decode the last frame that arrived in place of a lost one, and silence before the first."""
    stream = _encode(np.zeros_like(call.frames[:1]), "GSM610") + _encode(call.frames, "GSM610")
    coded = np.frombuffer(stream, np.uint8).reshape(len(call.frames) + 1, -1)
    latest = np.maximum.accumulate(np.arange(1, len(coded)) * ~call.lost)
    return Signal(_decode(coded[latest].tobytes(), "GSM610", call.frames.size), call.rate)


def _engine() -> str:
    return f"libsndfile {soundfile.__libsndfile_version__}"


G711_A = Codec(partial(_g711, "ALAW"), 8000, _engine, (64,), 64)
G711_MU = Codec(partial(_g711, "ULAW"), 8000, _engine, (64,), 64)
GSM_FULL_RATE = Codec(_gsm, 8000, _engine, (13,), 13)

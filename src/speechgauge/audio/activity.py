"""Where the speech is, from short-time power. This steers cutting and remarks, never a level."""

import numpy as np
from numpy.typing import NDArray

from speechgauge.audio.signal import Floats, Signal, once_per_signal

STEP_S = 0.01
SPEECH_RANGE_DB = 25.0
_LOUD_RANGE_DB = 10.0
_LONGEST_STOP_S = 0.2
"""A gap shorter than this lies inside a word or a phrase."""

Mask = NDArray[np.bool_]


def step(signal: Signal) -> int:
    """Return the samples per step of the contours here."""
    return round(signal.rate * STEP_S)


@once_per_signal
def power_contour(signal: Signal) -> Floats:
    """Return the power of each whole step, without its DC."""
    size = step(signal)
    steps = signal.samples[: len(signal) // size * size].reshape(-1, size)
    parts = np.split(steps, range(4096, len(steps), 4096))
    return np.concatenate([part.var(axis=1) for part in parts]).astype(np.float64)


def loud_steps(signal: Signal, range_db: float = SPEECH_RANGE_DB) -> Mask:
    """Return the steps within ``range_db`` of the loud speech, however much silence there is."""
    contour = power_contour(signal)
    if not contour.any():
        return np.zeros(len(contour), bool)
    level = contour.mean()
    for _ in range(3):
        level = contour[contour > level * 10 ** (-_LOUD_RANGE_DB / 10)].mean()
    return contour > level * 10 ** (-range_db / 10)


@once_per_signal
def speech_steps(signal: Signal) -> Mask:
    """Return the steps that hold speech, with the short stops inside it."""
    return bridged(loud_steps(signal), _LONGEST_STOP_S)


def runs(mask: Mask) -> NDArray[np.intp]:
    """Return the start and the stop of each stretch of True, one row each."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def bridged(mask: Mask, seconds: float) -> Mask:
    """Return the mask with its inner gaps of under ``seconds`` filled."""
    filled = mask.copy()
    for start, stop in runs(mask).ravel()[1:-1].reshape(-1, 2):
        if (stop - start) * STEP_S < seconds:
            filled[start:stop] = True
    return filled

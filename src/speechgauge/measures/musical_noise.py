"""Musical noise: how much spikier the noise has become, where no speech masks it.

Every bin is divided by its own mean, so a fixed filter gives 0. Only cells well clear of the
speech count, so a gain that follows the speech does not. The measure is this project's own, and
has not been compared with listeners.
"""

import math
from collections.abc import Iterator

import numpy as np

from speechgauge.audio.activity import Mask
from speechgauge.audio.signal import Floats, Signal, once_per_signal
from speechgauge.audio.stft import Framing
from speechgauge.errors import NotApplicableError
from speechgauge.measures.kurtosis import power_blocks

SPEECH_MARGIN_DB = 10.0
GUARD = 2
"""Frames and bins on each side of a cell that must be clear of speech too."""
MIN_CELLS_PER_BIN = 16
MIN_CELLS_PER_FRAME = 32
MIN_FRAMES = 8
_SILENCE = 1e-10
"""Of a bin's mean power. A frame under it holds rounding errors, whose kurtosis means nothing."""


def musical_noise(*, speech: Signal, noise: Signal, filtered_noise: Signal) -> float:
    """Return ln(kurtosis of the filtered noise / kurtosis of the noise) over speech-free cells."""
    kept, before = _unprocessed(noise, speech)
    return math.log(_mean_kurtosis(filtered_noise, kept) / before)


def _cells(signal: Signal) -> Iterator[tuple[slice, Floats]]:
    start = 0
    for block in power_blocks(signal, Framing.of(signal.rate)):
        yield slice(start, start + len(block)), block[:, 1:-1]
        start += len(block)


@once_per_signal
def _unprocessed(noise: Signal, speech: Signal) -> tuple[Mask, float]:
    frames = len(Framing.of(noise.rate).inner_frames(len(noise)))
    mean = sum(cells.sum(axis=0, dtype=np.float64) for _, cells in _cells(noise)) / frames
    limit = mean * 10 ** (-SPEECH_MARGIN_DB / 10)
    kept = np.concatenate([cells < limit for _, cells in _cells(speech)])
    for view in (kept, kept.T):
        for _ in range(GUARD):
            view[1:] &= view[:-1].copy()
            view[:-1] &= view[1:].copy()
    kept[:, kept.sum(axis=0) < MIN_CELLS_PER_BIN] = False
    kept[kept.sum(axis=1) < MIN_CELLS_PER_FRAME] = False
    if kept.any(axis=1).sum() < MIN_FRAMES:
        raise NotApplicableError("too little noise lies clear of the speech; use longer pauses")
    return kept, _mean_kurtosis(noise, kept)


def _mean_kurtosis(signal: Signal, kept: Mask) -> float:
    total = sum((cells * kept[rows]).sum(axis=0) for rows, cells in _cells(signal))
    mean = np.asarray(total) / np.maximum(kept.sum(axis=0), 1)
    scale = np.divide(1, mean, out=np.zeros_like(mean), where=mean > 0)
    values = []
    for rows, cells in _cells(signal):
        used = kept[rows].any(axis=1)
        mask = kept[rows][used]
        count = mask.sum(axis=1)
        centred = cells[used] * scale * mask
        centred -= (centred.sum(axis=1) / count)[:, None]
        squares = np.square(centred * mask)
        second, fourth = squares.sum(axis=1), np.square(squares).sum(axis=1)
        sounding = second > count * _SILENCE**2
        values.append((count * fourth)[sounding] / second[sounding] ** 2)
    kurtosis = np.concatenate(values)
    if len(kurtosis) < MIN_FRAMES:
        raise NotApplicableError("the noise is digitally silent between the speech")
    return float(kurtosis.mean())

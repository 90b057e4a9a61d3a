"""The delay between a reference and what became of it.

A positive delay means that the degraded signal is late. Waveforms are matched to the sample by
GCC-PHAT. Where a vocoder or a jitter buffer has destroyed the waveform, band envelopes are matched
instead. Where neither fits, the degraded signal holds no trace of the reference.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from speechgauge.audio import activity
from speechgauge.audio.signal import MIN_RATE, Floats, Signal
from speechgauge.audio.stft import Framing, power

PROBE_S = 60.0
"""The stretch of the reference that is looked for."""
BAND_HZ = (100, 3800)
_PHAT_FLOOR = 1e-3
"""Cells this far under the mean cross-power are not whitened, or empty bands would vote."""
_CLEAR_PEAK = 25.0
_FAINT_PEAK = 12.0
"""Heights of the GCC-PHAT peak over its RMS. Noise reaches 6, and unrelated speech about 20."""
_CLEAR_LIKENESS = 0.7
_FAINT_LIKENESS = 0.4
"""Correlations of the envelopes. Unrelated speech seldom passes the lower one."""
_ENVELOPE_BANDS_HZ = np.geomspace(200, 3600, 11)
_ENVELOPE_TREND_FRAMES = 63


@dataclass(frozen=True)
class Delay:
    """A delay in samples.

    It is ``exact`` if the waveforms match, and not only the envelopes. It is ``faint`` if the
    match is so weak that other speech might give it too.
    """

    samples: int
    exact: bool = True
    faint: bool = False


def estimate_delay(*, reference: Signal, degraded: Signal) -> Delay | None:
    """Return the delay of two signals of one rate, or None if they have nothing in common."""
    size = round(PROBE_S * reference.rate)
    if max(len(reference), len(degraded)) <= size:
        return _match(reference, degraded)
    origin = _first_sound(reference)
    probe = reference.span(origin, min(origin + size, len(reference)))
    onset, last = _first_sound(degraded), max(len(degraded) - size, 0)
    best = None
    for start in [*range(onset, last, size // 2), last]:
        found = _match(probe, degraded.span(start, min(start + size, len(degraded))))
        if found and not found.faint:
            return replace(found, samples=found.samples + start - origin)
        if found and not best:
            best = replace(found, samples=found.samples + start - origin)
    return best


def _first_sound(signal: Signal) -> int:
    return int(activity.loud_steps(signal).argmax()) * activity.step(signal)


def _match(reference: Signal, degraded: Signal) -> Delay | None:
    if (lag := _plain_match(reference, degraded)) is not None:
        return Delay(lag)
    lag, height = _gcc_phat(reference, degraded)
    if height >= _CLEAR_PEAK:
        return Delay(lag)
    coarse, likeness = _envelope_match(reference, degraded)
    if likeness >= _CLEAR_LIKENESS:
        return Delay(coarse, exact=False)
    # Under heavy noise the peak is low, but chance does not put it at exactly no delay.
    if height >= _FAINT_PEAK or (height > 0 and lag == 0):
        return Delay(lag, faint=True)
    return Delay(coarse, exact=False, faint=True) if likeness >= _FAINT_LIKENESS else None


def _plain_match(reference: Signal, degraded: Signal) -> int | None:
    """Return a delay that is clear at a low rate and in one loud second. Most are, and sooner."""
    factor, size = reference.rate // MIN_RATE, reference.rate
    if factor < 4 or len(reference) < 3 * size:
        return None
    coarse = [_decimated(signal, factor) for signal in (reference, degraded)]
    lag, height = _gcc_phat(*coarse)
    if height < _CLEAR_PEAK:
        return None
    start = int(np.abs(coarse[0].samples).argmax()) * factor - size // 2
    late = start + lag * factor
    rest, height = _gcc_phat(reference.span(start, start + size), degraded.span(late, late + size))
    return lag * factor + rest if height >= _CLEAR_PEAK and abs(rest) <= factor else None


def _decimated(signal: Signal, factor: int) -> Signal:
    stop = len(signal) // factor * factor
    total = sum(signal.samples[offset:stop:factor] for offset in range(factor))
    return Signal.adopt(np.asarray(total), signal.rate // factor)


def _lags(reference: int, degraded: int) -> tuple[int, int]:
    """Return the least lag and the number of lags at which a third of the shorter one overlaps."""
    overlap = min(reference, degraded) // 3
    return overlap - reference, reference + degraded - 2 * overlap


def _gcc_phat(reference: Signal, degraded: Signal) -> tuple[int, float]:
    least, count = _lags(len(reference), len(degraded))
    size = scipy.fft.next_fast_len(count, real=True)
    band = slice(*(hertz * size // reference.rate for hertz in BAND_HZ))
    spectrum = _spectrum(degraded, size)
    cross = spectrum[band] * _spectrum(reference, size)[band].conj()
    magnitude = np.abs(cross)
    if not magnitude.any():
        return 0, 0.0
    spectrum[:] = 0
    spectrum[band] = cross * (1 / (magnitude + _PHAT_FLOOR * magnitude.mean()))
    correlation = np.abs(scipy.fft.irfft(spectrum, size, overwrite_x=True))
    peak = int(correlation.argmax())
    height = correlation[peak] / np.sqrt(np.einsum("i,i", correlation, correlation) / size)
    return (peak - least) % size + least, float(height)


def _spectrum(signal: Signal, size: int) -> NDArray[Any]:
    padded = np.zeros(size, np.float32)
    peak = max(signal.samples.max(), -signal.samples.min())
    np.divide(signal.samples, peak or 1, out=padded[: len(signal)], casting="same_kind")
    return scipy.fft.rfft(padded, overwrite_x=True)


def _envelope_match(reference: Signal, degraded: Signal) -> tuple[int, float]:
    """Return the best lag of the band envelopes, and their correlation there."""
    framing = Framing.of(reference.rate, overlap=4)
    first, second = _envelopes(reference, framing), _envelopes(degraded, framing)
    size = scipy.fft.next_fast_len(len(first) + len(second), real=True)
    cross = scipy.fft.rfft(second, size, axis=0) * scipy.fft.rfft(first, size, axis=0).conj()
    least, count = _lags(len(first), len(second))
    correlation = np.roll(scipy.fft.irfft(cross.sum(axis=1), size), -least)[:count]
    lag = int(correlation.argmax()) + least
    start, stop = max(-lag, 0), min(len(first), len(second) - lag)
    shorter = first if len(first) <= len(second) else second
    facing = second[start + lag : stop + lag] if shorter is first else first[start:stop]
    norm = np.linalg.norm(shorter) * np.linalg.norm(facing)
    return lag * framing.hop, float(correlation.max() / norm) if norm else 0.0


def _envelopes(signal: Signal, framing: Framing) -> Floats:
    """Return compressed band levels, without the slow trend that all speech has in common."""
    from scipy.ndimage import uniform_filter1d

    cells = power(framing.analyse(signal.samples, framing.frames(len(signal))))
    edges = np.minimum(_ENVELOPE_BANDS_HZ * framing.size / signal.rate, framing.size // 2)
    bands = np.add.reduceat(cells, edges.astype(int), axis=1)[:, :-1].astype(np.float64)
    mean = bands.mean(axis=0)
    levels = np.log1p(30 * bands / np.where(mean > 0, mean, 1))
    levels -= uniform_filter1d(levels, _ENVELOPE_TREND_FRAMES, axis=0)
    return levels - 0.7 * levels.mean(axis=1, keepdims=True)

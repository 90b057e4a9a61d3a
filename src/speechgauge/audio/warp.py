"""Following a delay that changes within a recording, as behind a jitter buffer.

Waveform measures need sample against sample. With one delay for a VoIP call, they would measure the
jitter and not the speech. Another delay is taken only on strong evidence, so a pair with a
constant delay is never touched.
"""

from itertools import pairwise

import numpy as np
import scipy.fft

from speechgauge.audio import activity
from speechgauge.audio.signal import Floats, Signal, padded_slice

WINDOW_S = 0.2
REACH_S = 1.0
"""How far from the last delay the next is looked for."""
_FITS, _CONFIRMS = 0.5, 0.3
"""Correlations of the waveforms: at which a delay holds, and which the next window must show."""
_LEAST_CHANGE_S = 0.001

Stretch = tuple[int, int]
"""The sample of the reference from which a delay holds, and that delay."""


def follow_delay(*, reference: Signal, degraded: Signal, delay: int) -> list[Stretch]:
    """Return each delay in turn. One alone means that ``delay`` holds throughout."""
    size, reach = (round(seconds * reference.rate) for seconds in (WINDOW_S, REACH_S))
    loud, step = activity.loud_steps(reference, 15), activity.step(reference)
    held: list[Stretch] = []
    current = delay

    def fits(start: int, lag: int, spread: int = 0) -> Floats:
        searched = _emphasised(degraded, start + lag - spread, start + lag + size + spread)
        return _correlations(_emphasised(reference, start, start + size), searched)

    for start in range(0, len(reference) - size, size // 2):
        if loud[start // step : (start + size) // step].mean() < 0.4:
            continue
        if fits(start, current)[0] < _FITS:
            around = fits(start, current, reach)
            found = current + int(around.argmax()) - reach
            if around.max() < _FITS or abs(found - current) < _LEAST_CHANGE_S * reference.rate:
                continue
            # A vowel matches others by chance, but the sound beside it then does not.
            beside = [
                (fits(at, found)[0], fits(at, current)[0]) for at in (start - size, start + size)
            ]
            if not any(new >= max(_CONFIRMS, 2 * old) for new, old in beside):
                continue
            current = found
        held.append((start, current))
    if all(found == delay for _, found in held):
        return [(0, delay)]
    stretches = [(0, held[0][1])]
    for (earlier, before), (start, after) in pairwise(held):
        if after != before:
            first = max(earlier, stretches[-1][0])
            stretches.append(
                (_change(reference, degraded, first, start + size, before, after), after)
            )
    return stretches


def warped(degraded: Signal, stretches: list[Stretch], length: int) -> Signal:
    """Return the degraded signal on the reference's clock."""
    stops = [*(start for start, _ in stretches[1:]), length]
    parts = [
        padded_slice(degraded.samples, start + delay, stop + delay)
        for (start, delay), stop in zip(stretches, stops, strict=True)
    ]
    return Signal.adopt(np.concatenate(parts), degraded.rate)


def _emphasised(signal: Signal, start: int, stop: int) -> Floats:
    """Tilt the spectrum up, or the lowest harmonic decides, which matches at every period."""
    samples = padded_slice(signal.samples, start - 1, stop).astype(np.float64)
    return np.diff(samples)


def _correlations(wanted: Floats, searched: Floats) -> Floats:
    """Return the size of the normalised correlation at each place in ``searched``."""
    places = len(searched) - len(wanted) + 1
    if places == 1:
        products = np.array([np.einsum("i,i", wanted, searched)])
    else:
        size = scipy.fft.next_fast_len(len(searched), real=True)
        cross = scipy.fft.rfft(searched, size) * scipy.fft.rfft(wanted, size).conj()
        products = scipy.fft.irfft(cross, size)[:places]
    running = np.concatenate([[0], np.cumsum(np.square(searched))])
    energies = np.maximum(running[len(wanted) :] - running[:places], 1e-6 * running[-1])
    return np.abs(products) / (np.sqrt(energies * np.einsum("i,i", wanted, wanted)) + 1e-30)


def _change(reference: Signal, degraded: Signal, start: int, stop: int, *delays: int) -> int:
    """Return the sample at which the first delay stops fitting better than the second."""
    wanted = _emphasised(reference, start, stop)
    first, second = (wanted * _emphasised(degraded, start + d, stop + d) for d in delays)
    lead = np.cumsum(first * np.sign(first.sum()) - second * np.sign(second.sum()))
    return start + int(lead.argmax())

"""Scoring a long recording in pieces.

The PESQ reference program overruns its tables past 50 utterances, and STOI and ViSQOL need memory
for the whole signal. So a long recording is cut in its quietest places, with long pauses
shortened. Each piece is aligned anew, which follows clock drift and jumps in delay.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from speechgauge.audio import activity
from speechgauge.audio.delay import estimate_delay
from speechgauge.audio.signal import Signal, inner, padded_slice
from speechgauge.errors import NotApplicableError
from speechgauge.measures.pair import Pair
from speechgauge.measures.reading import Reading

WHOLE_S = 30.0
ALWAYS_WHOLE_S = 20.0
"""PESQ's utterances take 0.2 s and lie 0.2 s apart, so this holds no more than 50."""
MAX_BURSTS = 45
SHORTEST_S, LONGEST_S = 6.0, 14.0
PAUSE_KEPT_S = 1.0
"""On each side of speech."""
GRID_S = 0.016
"""PESQ's hop. Cuts off this grid shift its frames, which moves the score of bursts by 0.2."""
SEARCH_S = 2.0
"""How far the delay may jump from one stretch to the next."""
_AS_GOOD = 0.9


@dataclass(frozen=True)
class _Span:
    """Samples of the reference, with their delay. A ``lost`` span never arrived."""

    start: int
    stop: int
    delay: int
    lost: bool = False


def needs_pieces(reference: Signal) -> bool:
    """Say whether a reference is too long, or has too many utterances, to be scored whole."""
    if reference.duration <= ALWAYS_WHOLE_S or reference.duration > WHOLE_S:
        return reference.duration > WHOLE_S
    for range_db in (10, 20, 30, 40):
        bursts = activity.runs(activity.bridged(activity.loud_steps(reference, range_db), 0.18))
        if np.sum(np.diff(bursts) * activity.STEP_S >= 0.15) > MAX_BURSTS:
            return True
    return False


def in_pieces(pair: Pair, score: Callable[[Pair], float], *, worst: float) -> Reading:
    """Return a pair's score: whole, or as the mean over its pieces, weighted by duration.

    A piece that holds no trace of its reference counts as ``worst``. To leave it out would
    reward a dropped call.
    """
    if not needs_pieces(pair.reference):
        return Reading(score(pair))
    if "pieces" not in pair.shared:
        pair.shared["pieces"] = _follow_delay(pair, _cut(pair.reference))
    timeline, weights, lost = [], [], 0
    for spans in pair.shared["pieces"]:
        piece = _join(pair, spans)
        missing = all(span.lost for span in spans) or not piece.degraded.samples.any()
        try:
            value = worst if missing else score(piece)
        except NotApplicableError:
            continue
        lost += missing
        start, stop = ((pair.origin + n) / pair.rate for n in (spans[0].start, spans[-1].stop))
        timeline.append((start, stop, value))
        weights.append(len(piece.reference))
    if not timeline:
        raise NotApplicableError("no piece of the recording holds enough speech")
    notes = [f"split in pauses into {len(pair.shared['pieces'])} pieces"]
    if lost:
        notes.append(
            f"{lost} of the pieces hold none of their speech, and count as the worst score"
        )
    mean = np.average([value for *_, value in timeline], weights=weights)
    return Reading(float(mean), tuple(notes), tuple(timeline))


def _cut(reference: Signal) -> list[list[tuple[int, int]]]:
    """Return each piece as stretches of the reference, in samples."""
    from scipy.ndimage import maximum_filter1d, uniform_filter1d

    def steps(seconds: float) -> int:
        return round(seconds / activity.STEP_S)

    near = maximum_filter1d(activity.speech_steps(reference), 2 * steps(PAUSE_KEPT_S) + 1)
    kept = np.flatnonzero(near)
    contour = activity.power_contour(reference)[kept]
    level = np.log(contour + 1e-7 * contour.mean())
    quietness = uniform_filter1d(level, steps(0.4)) + uniform_filter1d(level, steps(0.1))
    cuts = [0]
    while len(kept) - cuts[-1] > steps(LONGEST_S):
        first = cuts[-1] + steps(SHORTEST_S)
        last = min(cuts[-1] + steps(LONGEST_S), len(kept) - steps(SHORTEST_S))
        cuts.append(first + int(quietness[first:last].argmin()))

    def sample(step: int) -> int:
        hop = round(GRID_S * reference.rate)
        return int(step) * activity.step(reference) // hop * hop

    return [
        [
            (sample(run[0]), sample(run[-1] + 1))
            for run in np.split(piece, np.flatnonzero(np.diff(piece) > 1) + 1)
        ]
        for piece in np.split(kept, cuts[1:])
    ]


def _follow_delay(pair: Pair, pieces: list[list[tuple[int, int]]]) -> list[list[_Span]]:
    delay, reach = pair.delay, round(SEARCH_S * pair.rate)
    followed: list[list[_Span]] = []
    for stretches in pieces:
        followed.append([])
        for start, stop in stretches:
            span = _Span(start, stop, delay)
            if pair.found and stop - start > pair.rate:
                reference = pair.reference.span(start, stop)
                window = pair.degraded.span(start + delay - reach, stop + delay + reach)
                found = estimate_delay(reference=reference, degraded=window)
                if found and not found.faint and abs(found.samples - reach) <= reach:
                    # A repeated sample fits as well a whole period away. Then the delay stays.
                    old, new = (
                        abs(inner(reference.samples, window.span(at, at + stop - start).samples))
                        for at in (reach, found.samples)
                    )
                    if old < _AS_GOOD * new or not found.exact:
                        delay += found.samples - reach
                elif not found:  # Heavy noise can hide all but the peak at the known delay.
                    window = pair.degraded.span(start + delay, stop + delay)
                    found = estimate_delay(reference=reference, degraded=window)
                span = replace(span, delay=delay, lost=not found)
            followed[-1].append(span)
    return followed


def _join(pair: Pair, spans: list[_Span]) -> Pair:
    reference = [pair.reference.samples[span.start : span.stop] for span in spans]
    degraded = [
        padded_slice(pair.degraded.samples, span.start + span.delay, span.stop + span.delay)
        for span in spans
    ]
    first, second = (Signal.adopt(np.concatenate(x), pair.rate) for x in (reference, degraded))
    return Pair(first, second, found=pair.found)

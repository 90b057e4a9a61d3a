"""PESQ (ITU-T P.862), always from a package that wraps the ITU's reference program.

Narrowband is MOS-LQO by P.862.1, and wideband by P.862.2. ``corrigendum2`` is wideband with the
corrected input filter of 2018, which scores much higher. Pairs of 16 kHz and more are scored at
16 kHz, others at 8 kHz.
"""

import importlib
import math
from dataclasses import replace
from typing import Literal

import numpy as np

from speechgauge.audio import activity
from speechgauge.errors import NotApplicableError
from speechgauge.measures.level import HANGOVER_S
from speechgauge.measures.pair import Pair
from speechgauge.measures.pieces import in_pieces, needs_pieces
from speechgauge.measures.reading import Reading

Variant = Literal["nb", "wb", "corrigendum2"]

RAW_RANGE = (-0.5, 4.5)
LOGISTIC = {"nb": (1.4945, 4.6607), "wb": (1.3669, 3.8224)}
"""Slope and offset of P.862.1 and P.862.2."""
ADVISED_SPEECH_S = 3.2
ADVISED_DURATION_S = (8.0, 30.0)
ADVISED_ACTIVITY_PERCENT = (40.0, 80.0)
_SPARSE_ACTIVITY = 0.25


def mos_from_raw(raw: float, band: str = "nb") -> float:
    """Return MOS-LQO: 0.999 + 4 / (1 + exp(-slope · raw + offset))."""
    slope, offset = LOGISTIC[band]
    return 0.999 + 4 / (1 + math.exp(offset - slope * raw))


def raw_from_mos(mos: float) -> float:
    """Return the raw P.862 score that gives this narrowband MOS-LQO."""
    slope, offset = LOGISTIC["nb"]
    return (offset - math.log(4 / (mos - 0.999) - 1)) / slope


def pesq_mos(pair: Pair, variant: Variant) -> Reading:
    """Return MOS-LQO. For up to 30 s of ordinary speech it is exactly the package's."""
    if ("pesq", variant) not in pair.shared:
        rate = 16_000 if pair.rate >= 16_000 else 8_000
        if variant != "nb" and rate == 8_000:
            raise NotApplicableError(f"needs 16 kHz, and this audio has {pair.rate} Hz")
        worst = mos_from_raw(RAW_RANGE[0], "nb" if variant == "nb" else "wb")
        reading = in_pieces(pair, lambda piece: _score(piece, rate, variant), worst=worst)
        pair.shared["pesq", variant] = replace(reading, notes=reading.notes + _remarks(pair, rate))
    return pair.shared["pesq", variant]


def pesq_raw(pair: Pair) -> Reading:
    """Return the raw P.862 score, as the inverse of P.862.1 at the narrowband score."""
    mos = pesq_mos(pair, "nb")
    timeline = tuple((start, end, raw_from_mos(value)) for start, end, value in mos.timeline)
    return Reading(raw_from_mos(mos.value), mos.notes, timeline)


def _score(pair: Pair, rate: int, variant: Variant) -> float:
    package = importlib.import_module("pesqc2" if variant == "corrigendum2" else "pesq")
    reference, degraded = (
        signal.resampled(rate).samples.astype(np.float64)
        for signal in (pair.reference, pair.degraded)
    )
    try:
        return float(package.pesq(rate, reference, degraded, "nb" if variant == "nb" else "wb"))
    except (package.NoUtterancesError, package.BufferTooShortError):
        raise NotApplicableError("PESQ finds no utterance in the reference") from None
    except ValueError:
        raise NotApplicableError("PESQ finds nothing but silence in the speech band") from None


def _remarks(pair: Pair, rate: int) -> tuple[str, ...]:
    notes = []
    if rate != pair.rate:
        notes.append(f"resampled from {pair.rate} to {rate} Hz for PESQ")
    speech = activity.speech_steps(pair.reference)
    seconds = speech.sum() * activity.STEP_S + len(activity.runs(speech)) * HANGOVER_S
    if seconds < ADVISED_SPEECH_S:
        notes.append(f"too little speech for a steady PESQ: under {ADVISED_SPEECH_S} s")
    if speech.mean() < _SPARSE_ACTIVITY and not needs_pieces(pair.reference):
        notes.append(f"only {speech.mean():.0%} of the reference is speech, which shifts PESQ")
    return tuple(notes)

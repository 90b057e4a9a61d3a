import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import speechgauge as sg
from speechgauge.measures.stationarity import DISTANCES, stationarity_over_time

WHITE = np.random.default_rng(0).normal(0, 0.1, 48_000)


def test_white_noise_gives_the_distances_of_independent_exponential_cells():
    course = stationarity_over_time(sg.Signal(WHITE, 8000))
    expected = [2, 1, -np.log(np.pi / 4)]
    assert [course.index(name) for name in DISTANCES] == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize("kind", ["tones", "bands"])
def test_the_index_peaks_at_known_changes(distance, kind):
    changes, time = [0.5, 1.13, 1.7], np.arange(36_000) / 16_000
    parts = [
        np.sin(2 * np.pi * hertz * time)
        if kind == "tones"
        else signal.sosfilt(
            signal.butter(4, (hertz, hertz + 400), "band", fs=16_000, output="sos"), WHITE[:36_000]
        )
        for hertz in (400, 1700, 900, 2900)
    ]
    samples = np.choose(np.searchsorted(changes, time), parts)
    course = stationarity_over_time(sg.Signal(samples, 16_000))
    for change in changes:
        near = np.abs(course.time_s - change) < 0.25
        assert course.time_s[near][course.curves[distance][near].argmax()] == pytest.approx(
            change, abs=0.032
        )


@settings(max_examples=10)
@given(gain_db=st.floats(-60, 10), before=st.integers(0, 50_000), after=st.integers(0, 50_000))
def test_gain_and_digital_silence_do_not_move_it(speech, gain_db, before, after):
    for samples in (speech.samples, WHITE):
        changed = np.pad(samples * 10 ** (gain_db / 20), (before, after))
        plain, moved = (
            stationarity_over_time(sg.Signal(x, 16_000)).index() for x in (samples, changed)
        )
        assert moved == pytest.approx(plain, abs=1e-3)


def test_digital_silence_in_the_middle_does_not_move_it():
    parted = np.insert(WHITE, 20_000, np.zeros(16_000))
    plain, moved = (stationarity_over_time(sg.Signal(x, 16_000)).index() for x in (WHITE, parted))
    assert moved == pytest.approx(plain, abs=0.02)

import numpy as np
import pystoi
import pytest
from hypothesis import given
from hypothesis import strategies as st

import speechgauge as sg
from speechgauge.audio.delay import estimate_delay
from speechgauge.audio.warp import follow_delay


@given(delay=st.integers(-12_000, 40_000), gain=st.sampled_from([0.01, 1, -2]))
def test_the_delay_is_found_to_the_sample(speech, noisy, delay, gain):
    late = noisy(speech.span(-delay, len(speech))).scaled(gain)
    assert estimate_delay(reference=speech, degraded=late).samples == delay


def test_noise_has_no_delay(speech, noisy):
    assert (
        estimate_delay(reference=speech, degraded=noisy(speech.scaled(0), seed=3).span(5, 90_000))
        is None
    )


@pytest.mark.parametrize("rms", [0, 0.03, 0.3])
def test_a_constant_delay_is_never_changed(voices, noisy, rms):
    for voice in voices:
        late = noisy(voice.span(-700, len(voice)), rms)
        assert follow_delay(reference=voice, degraded=late, delay=700) == [(0, 700)]


def test_a_jump_in_delay_does_not_lower_stoi(speech, noisy):
    steady, middle = noisy(speech, 0.003), round(3.8 * speech.rate)
    jumped = sg.Signal(np.insert(steady.samples, middle, np.zeros(2400)), speech.rate)
    row = sg.score(reference=speech, degraded=jumped, measures="stoi").rows.iloc[0]
    assert row["stoi"] == pytest.approx(
        pystoi.stoi(speech.samples, steady.samples, 16_000), abs=0.01
    )
    assert "the delay varies" in row["notes"]

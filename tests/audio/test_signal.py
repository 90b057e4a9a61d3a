import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechgauge import InputError, Signal
from speechgauge.audio.stft import Framing


@pytest.mark.parametrize(
    ("kind", "half_scale"), [("int8", 64), ("uint8", 192), ("int16", 1 << 14), ("int32", 1 << 30)]
)
def test_integers_are_scaled_by_their_type(kind, half_scale):
    assert Signal(np.array([half_scale], kind), 8000).samples[0] == 0.5


@pytest.mark.parametrize(
    ("samples", "rate", "words"),
    [
        (np.array([1, 2], np.int64), 8000, "no known full scale"),
        (np.array([0.0, np.nan]), 8000, "NaN"),
        (np.zeros((2, 3)), 8000, "not one channel"),
        (np.zeros(3), 16, "rate of 16 Hz"),
    ],
)
def test_unusable_samples_are_refused(samples, rate, words):
    with pytest.raises(InputError, match=words):
        Signal(samples, rate)


def test_a_signal_does_not_change_with_its_array():
    array = np.zeros(4)
    signal = Signal(array, 8000)
    array[0] = 1
    assert signal.samples[0] == 0


def test_resampling_keeps_a_tone_in_place():
    def tone(rate):
        return np.sin(2 * np.pi * 440 * np.arange(rate) / rate)

    resampled = Signal(tone(44_100), 44_100).resampled(16_000).samples
    assert resampled[500:-500] == pytest.approx(tone(16_000)[500:-500], abs=1e-4)


@given(
    length=st.integers(1, 3000),
    hop=st.integers(2, 200),
    shape=st.sampled_from([(2, "hann"), (2, "sqrt-hann"), (4, "blackman"), (8, "blackman")]),
)
def test_synthesis_gives_back_what_was_analysed(length, hop, shape):
    framing, samples = Framing(hop, *shape), np.random.default_rng(length).standard_normal(length)
    frames, out = framing.frames(length), np.zeros(length)
    for part in filter(None, (frames[:3], frames[3:])):
        framing.add(out, framing.analyse(samples, part), part)
    assert out == pytest.approx(samples, abs=1e-9)

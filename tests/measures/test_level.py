import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import speechgauge as sg
from speechgauge.measures.level import proportional_active_level, speech_level


def test_every_file_agrees_with_actlev(data):
    reference = pd.read_csv(data / "reference" / "p56-levels.csv")
    found = [speech_level(sg.read_audio(data / name, channel=1)) for name in reference["file"]]
    for name, tolerance in (
        ("active_level_dbov", 0.02),
        ("rms_level_dbov", 0.005),
        ("activity_percent", 0.3),
    ):
        assert [getattr(level, name) for level in found] == pytest.approx(
            list(reference[name]), abs=tolerance
        )


def test_speech_near_minus_90_dbov_keeps_the_level_that_actlev_gave_it(data):
    reference = pd.read_csv(data / "reference" / "p56-levels.csv").set_index("file")
    for name in reference.index[reference.index.str.contains("talkers")]:
        faint = sg.read_audio(data / name).scaled(2**-11)
        expected = reference.at[name, "active_level_dbov"] - 11 * 20 * np.log10(2)
        assert speech_level(faint).active_level_dbov == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("gain_db", [0, -87])
def test_a_sine_is_3_db_under_its_peak(gain_db):
    sine = 10 ** (gain_db / 20) * np.sin(np.arange(160_000) * 0.3)
    row = sg.level(sine, rate=16_000).rows.iloc[0]
    assert row["active_level_dbov"] == pytest.approx(gain_db - 3.01, abs=0.03)
    assert row["activity_percent"] > 99


@given(gain_db=st.floats(-100, 20))
def test_the_level_inside_delta_snr_follows_any_gain(speech, gain_db):
    moved = proportional_active_level(speech.scaled(10 ** (gain_db / 20)))
    assert moved == pytest.approx(proportional_active_level(speech) + gain_db, abs=1e-3)


def test_silence_is_an_error_and_no_number():
    row = sg.level(np.zeros(8000), rate=8000).rows.iloc[0]
    assert "silent" in row["error"]
    assert np.isnan(row["active_level_dbov"])

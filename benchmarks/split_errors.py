"""The error of the black-box splits against true components.

Run: python -m benchmarks.split_errors

Eight talkers are mixed with car, babble and café noise at 0, 5, 10 and 15 dB in turn. Each output
is made up to 200 ms late and up to 6 dB louder, and goes through ``assess`` as a user's would.
"""

import numpy as np
import pandas as pd

import speechgauge as sg
from benchmarks import data, oracles
from speechgauge.components.mixing import mix

MEASURES = ["delta_snr_db", "speech_pesq_wb", "musical_noise"]
SYSTEMS = [
    *((name, ms) for name in ("Wiener", "subtraction") for ms in (20, 25, 40, 64)),
    ("ideal ratio mask", 25),
    ("ideal ratio mask, floored", 25),
    ("ideal binary mask", 25),
]


def mixtures():
    """Return the speech and the noise of each case."""
    noises = [data.noise(name) for name in data.NOISES]
    return [
        mix(speech=speech, noise=noise, snr_db=5 * ((t + n) % 4), seed=t)
        for t, speech in enumerate(data.talkers())
        for n, noise in enumerate(noises)
    ]


def mean_errors(cases, name, frame_ms, splits=("regularised", "clipped"), **options):
    """Return each split's mean absolute error in each measure."""
    generator = np.random.default_rng(0)
    truth = [
        oracles.components(name, c.speech.samples, c.noise.samples, data.RATE, frame_ms)
        for c in cases
    ]
    outputs = [
        np.pad(s + n, (generator.integers(3201), 0)) * 10 ** (generator.uniform(0, 6) / 20)
        for s, n in truth
    ]
    given = {"clean": [c.speech for c in cases], "noise": [c.noise for c in cases]}
    given |= {"rate": data.RATE, "measures": MEASURES, **options}
    true = sg.assess(
        speech_component=[s for s, _ in truth], noise_component=[n for _, n in truth], **given
    ).rows[MEASURES]
    found = {
        split: sg.assess(enhanced=outputs, split=split, **given).rows[MEASURES] for split in splits
    }
    # Where the truth has a value, a split without one makes the whole mean missing.
    errors = {
        split: (rows - true).abs().fillna(np.inf).where(true.notna())
        for split, rows in found.items()
    }
    return pd.DataFrame({split: table.mean() for split, table in errors.items()})


def main():
    cases = mixtures()
    print("| enhancer | frame | regularised | clipped |\n|---|--:|--:|--:|")
    for name, frame_ms in SYSTEMS:
        errors = mean_errors(cases, name, frame_ms)
        cells = [" / ".join(f"{value:.2f}" for value in errors[split]) for split in errors]
        print(f"| {name} | {frame_ms} ms | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

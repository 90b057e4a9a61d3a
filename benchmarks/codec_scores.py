"""Mean PESQ of each codec, clean and with 3 and 10 % of the frames lost at random.

Run: python -m benchmarks.codec_scores

Narrowband codecs are scored on the references of the ITU's VoIP pairs. Wideband ones are scored on
the eight talkers, whose files are half pauses, and on the VoiceBank clips, which are not.
"""

import numpy as np
import pesq

import speechgauge as sg
from benchmarks import data
from speechgauge.measures.level import at_active_level

EXPECTED = {
    "g711a": (4.5, 3.7, 2.6),
    "g711u": (4.5, 3.7, 2.6),
    "gsm-fr": (3.6, 3.3, 2.8),
    "amr-nb": (4.1, 3.6, 2.8),
    "amr-wb": (3.6, 2.3, 1.4),
    "g722": (3.6, 2.6, 1.6),
    "opus": (4.3, 3.3, 2.2),
}
"""From a separate implementation of the same routes."""


def itu_references():
    return [sg.read_audio(path) for path in sorted((data.DATA / "itu-voip").glob("or*.wav"))]


def mean_scores(codec, samples):
    def score(sample, loss, seed):
        output = sg.transmit(sample, codec=codec, loss=loss, seed=seed).signal
        band = "nb" if sample.rate == 8000 else "wb"
        return pesq.pesq(sample.rate, sample.samples, output.samples, band)

    return [np.mean([score(s, loss, n) for n, s in enumerate(samples)]) for loss in (0, 0.03, 0.1)]


def main():
    clips = sorted((data.DATA / "enhanced" / "voicebank" / "clean").iterdir())
    wideband = {
        "talkers": [at_active_level(talker) for talker in data.talkers()],
        "VoiceBank": [at_active_level(sg.read_audio(path)) for path in clips],
    }
    print("| codec | speech | clean / 3 % / 10 % | expected |\n|---|---|---|---|")
    for number, (codec, expected) in enumerate(EXPECTED.items()):
        for name, samples in ({"ITU": itu_references()} if number < 4 else wideband).items():
            found = " / ".join(f"{score:.2f}" for score in mean_scores(codec, samples))
            print(
                f"| `{codec}` | {name} | {found} | {' / '.join(map(str, expected))} |", flush=True
            )
    faint = mean_scores("g722", [talker.scaled(10**-0.5) for talker in wideband["talkers"]])
    print(f"\ng722, clean, with the talkers at -36 dBov: {faint[0]:.2f}")


if __name__ == "__main__":
    main()

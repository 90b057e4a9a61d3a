"""Make the synthetic audio in src/speechgauge/embedded.

    pip install piper-tts huggingface_hub numpy scipy soundfile soxr
    python scripts/make_demo_audio.py

Speech comes from three Piper voices that were trained on public-domain recordings. Piper samples
at random, so a new run gives other waveforms. The car noise is seeded.
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice
from scipy import signal

RATE = 16_000
DEMO = Path(__file__).parent.parent / "src" / "speechgauge" / "embedded"
VOICES = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
    "john": "en/en_US/john/medium/en_US-john-medium",
    "cori": "en/en_GB/cori/high/en_GB-cori-high",
}
SENTENCES = {
    "ljspeech": (
        "Turn left after the old stone bridge.",
        "The harbour should be just ahead of us.",
    ),
    "john": ("Please call me back when you reach the station.", "We can share a taxi from there."),
    "cori": ("A sharp frost is expected this evening.", "Drive with care on the higher roads."),
}
CARS = {
    "town": (32.0, 0.004, 1),
    "motorway": (55.0, 0.012, 2),
    "ring-road": (46.0, 0.008, 3),
    "country-lane": (39.0, 0.006, 4),
}
"""The engine's firing frequency in Hz, the share of wind noise, and a seed."""


def speak(name):
    model = hf_hub_download("rhasspy/piper-voices", f"{VOICES[name]}.onnx")
    config = hf_hub_download("rhasspy/piper-voices", f"{VOICES[name]}.onnx.json")
    voice = PiperVoice.load(model, config)
    parts = [np.zeros(RATE)]
    for sentence in SENTENCES[name]:
        wave = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(sentence)])
        parts += [soxr.resample(wave, voice.config.sample_rate, RATE), np.zeros(RATE // 2)]
    return np.concatenate(parts)


def car(firing_hz, wind, seed, seconds=8):
    """Return road rumble, engine orders and wind, with a slow swell."""
    rng = np.random.default_rng(seed)
    time = np.arange(seconds * RATE) / RATE

    def shaped(order, edges, kind):
        sections = signal.butter(order, edges, kind, fs=RATE, output="sos")
        wave = signal.sosfilt(sections, rng.standard_normal(len(time) + RATE))[RATE:]
        return wave / wave.std()

    road = shaped(2, (20, 130), "bandpass") + 0.15 * shaped(2, (200, 900), "bandpass")
    phase = 2 * np.pi * firing_hz * (time + 0.02 * np.sin(2 * np.pi * 0.15 * time))
    engine = sum(np.sin(n * phase + rng.uniform(0, 2 * np.pi)) / n**1.5 for n in range(1, 9))
    swell = 1 + 0.12 * np.sin(2 * np.pi * 0.23 * time + seed)
    return (road + 0.4 * engine + 5 * wind * shaped(1, 1500, "lowpass")) * swell


def save(path, wave):
    soundfile.write(DEMO / path, 0.5 * wave / np.abs(wave).max(), RATE, subtype="PCM_16")


if __name__ == "__main__":
    for talker in VOICES:
        save(f"speech/{talker}.flac", speak(talker))
    for road, settings in CARS.items():
        save(f"noise/{road}.flac", car(*settings))

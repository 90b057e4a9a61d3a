"""Speed and memory, as ratios within one run of whole commands.

Run: python -m benchmarks.speed [sweep] [score] [assess] [files] [duration] [report] [tables]

It takes about 25 minutes on two cores, and wants an idle machine. Audio is 8 s at 16 kHz.
"""

import platform
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pesq
import psutil

import speechgauge as sg
from benchmarks import data, plain
from benchmarks.false_positives import Scenario, draw
from benchmarks.timing import Cost, least, python, show, speechgauge
from speechgauge.components.mixing import mix

BETAS = [0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.998]
SAMPLES = 8 * data.RATE
KINDS = ("clean", "noisy", "enhanced")


def write_corpus(folder):
    """Write eight clips, each clean, noisy and enhanced."""
    for number, talker in enumerate(data.talkers()):
        speech = sg.Signal(np.resize(talker.samples, SAMPLES), data.RATE)
        parts = mix(speech=speech, noise=data.noise("babble"), snr_db=10, seed=number)
        signals = parts.speech, parts.mixture(), sg.enhance(parts.mixture())
        for kind, signal in zip(KINDS, signals, strict=True):
            sg.write_audio(folder / kind / f"{number}.wav", signal)


def write_list(folder, count, **kinds):
    """Write a list of this many rows, each with files of its own."""
    table = pd.DataFrame(
        {c: [folder / f"many/{k}/{n}.wav" for n in range(count)] for c, k in kinds.items()}
    )
    for path in table.to_numpy().ravel():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / path.parent.name / f"{int(path.stem) % 8}.wav", path)
    path = folder / f"{'-'.join(kinds)}-{count}.csv"
    table.to_csv(path, index=False)
    return path


def in_process(folder, work):
    """Return the cost of some work on one clean clip and its noise, averaged over the clips."""
    clips = [[sg.read_audio(folder / k / f"{n}.wav").samples for k in KINDS] for n in range(8)] * 5
    work(*clips[0])
    start = time.perf_counter()
    for clip in clips:
        work(*clip)
    return Cost((time.perf_counter() - start) / len(clips), 0)


def bare_pesq(folder):
    return in_process(
        folder, lambda clean, _, enhanced: pesq.pesq(data.RATE, clean, enhanced, "wb")
    )


def sweep(folder):
    def run(betas, snrs, measures=""):
        study = folder / "study.toml"
        noise = (data.DATA / "noise" / data.NOISES["car"]).resolve()
        study.write_text(
            f"speech = 'clean'\nnoise = '{noise}'\nsnr_db = {list(range(snrs))}\n{measures}\n"
            f"[[system]]\nname = 'mmse-stsa'\nbeta = {betas}"
        )
        return speechgauge("sweep", study, "--jobs", 1)

    rest = "measures = ['delta_snr_db', 'log_kurtosis_ratio', 'musical_noise']"
    one, ten, one_without, ten_without, bare, plainly = least(
        [
            *(partial(run, betas, 4) for betas in ([0.98], BETAS)),
            *(partial(run, betas, 16, rest) for betas in ([0.98], BETAS)),
            partial(bare_pesq, folder),
            partial(in_process, folder, lambda s, y, _: plain.study_row(s, y - s, 0.98)),
        ]
    )
    show("a bare PESQ call", f"{1000 * bare:.0f} ms")
    show("one more β, in PESQ calls", f"{(ten - one) / (9 * 32) / bare:.2f}", "1.2")
    more = (ten_without - one_without) / (9 * 128)
    show("the same without PESQ", f"{more / bare:.3f}", "0.15")
    show("one more β in plain NumPy, in PESQ calls", f"{plainly / bare:.2f}")


def score(folder):
    pairs = write_list(folder, 500, reference="clean", degraded="enhanced")
    ours = partial(speechgauge, "score", "--pairs", pairs, "--measures", "pesq_wb", "--jobs")
    theirs = partial(python, "-m", "benchmarks.plain")
    loop, one, two, batch = least(
        [
            partial(theirs, "loop", pairs),
            partial(ours, 1),
            partial(ours, 2),
            partial(theirs, "batch", pairs),
        ]
    )
    show("`score` on 500 pairs and one core, over a bare loop", f"{one / loop:.2f}", "1.1")
    show("`score` on two cores, over `pesq_batch` on two", f"{two / batch:.2f}")
    show("speed-up of two workers over one", f"{one / two:.2f}", "at least 1.8")


def assess(folder):
    lists = [write_list(folder, count, **{kind: kind for kind in KINDS}) for count in (8, 208)]
    runs = [partial(speechgauge, "assess", "--pairs", pairs, "--jobs", 1) for pairs in lists]
    few, many, bare = least([*runs, partial(bare_pesq, folder)])
    show("a black-box `assess` row, in PESQ calls", f"{(many - few) / 200 / bare:.2f}", "1.7")


def files(folder):
    costs = []
    for count in (500, 5000):
        pairs = write_list(folder, count, reference="clean", degraded="enhanced")
        costs.append(
            speechgauge(
                "score", "--pairs", pairs, "--measures", "si_sdr_db", "-o", folder / f"out{count}"
            )
        )
    show(
        "`score -o` on 5,000 pairs over 500, SI-SDR alone",
        f"{costs[1].seconds / costs[0].seconds:.1f}",
        "12",
    )


def duration(folder):
    costs = {}
    clean, noisy, enhanced = paths = [folder / f"long-{kind}.wav" for kind in KINDS]
    for minutes in (6, 60):
        for kind, path in zip(KINDS, paths, strict=True):
            clips = [sg.read_audio(folder / kind / f"{n}.wav").samples for n in range(8)]
            sg.write_audio(path, sg.Signal(np.resize(clips, minutes * 60 * data.RATE), data.RATE))
        commands = {
            "score": [clean, enhanced, "-o", folder / f"score-{minutes}"],
            "assess": [
                "--clean",
                clean,
                "--noisy",
                noisy,
                "--enhanced",
                enhanced,
                "-o",
                folder / f"assess-{minutes}",
            ],
            "enhance": [noisy, folder / "long-output.wav"],
        }
        for name, arguments in commands.items():
            costs.setdefault(name, []).append(speechgauge(name, *arguments, watch=True))
    for name, (short, long) in costs.items():
        show(f"`{name}` on 60 minutes over 6", f"{long.seconds / short.seconds:.1f}", "12")
        show(f"`{name}` on 60 minutes, memory", f"{long.gigabytes:.2f} GB", "2")


def report(folder):
    """Really measure 100,000 rows, on clips of one second."""
    for number in range(8):
        clip = sg.read_audio(folder / "clean" / f"{number}.wav").span(data.RATE, 2 * data.RATE)
        sg.write_audio(folder / "short" / f"{number}.wav", clip)
    (folder / "big.toml").write_text(
        f"speech = 'short'\nnoise = 'noisy/[0-4].wav'\nsnr_db = {list(range(25))}\n"
        "measures = ['speech_sdr_db', 'delta_snr_db', 'log_kurtosis_ratio']\n"
        f"[[system]]\nname = 'wiener'\nbeta = {BETAS}\nfloor_db = {list(range(-30, 0, 3))}"
    )
    cost = speechgauge("sweep", folder / "big.toml", "-o", folder / "big", watch=True)
    size = (folder / "big" / "report.html").stat().st_size
    show("the report of a sweep of 100,000 rows", f"{size / 1e6:.1f} MB", "20")
    show("that sweep, memory", f"{cost.gigabytes:.2f} GB")


def tables(folder):
    scenario = Scenario(rows=1_000_000, correlation=0.8, talkers=8)
    table = draw(scenario, np.random.default_rng(0)).round(6)
    table["group"] = table["group"].map({0: "arabic", 1: "english", 2: "french"})
    table.to_csv(folder / "million.csv", index=False)
    fit = ["map", "fit", folder / "million.csv", "--x", "x", "--y", "y", "--by", "group"]
    for name, more in (
        ("over time", []),
        ("over talkers, with `-o`", ["--talker", "talker", "-o", folder / "fit"]),
    ):
        cost = speechgauge(*fit, *more, watch=True)
        show(
            f"`map fit` on a million rows, {name}",
            f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB",
            "60 s, 1 GB",
        )

    log = (data.DATA / "drive" / "example.nmf").read_text().splitlines(keepends=True)
    filler = 'RRCSM,23:58:31.000,,7,2,"Paging","PCCH",,,"40008DDC15FA100000"\n' * 9
    filler += "CELLMEAS,23:58:31.000,,7,0,1,9,0,70001,125,400,-70.0,-92.0,-14.0,,113.0\n"
    with (folder / "long.nmf").open("w") as file:
        file.writelines([*log[:4], *[filler] * 500_000, *log[4:]])
    cost = speechgauge("drive", folder / "long.nmf", watch=True)
    megabytes = (folder / "long.nmf").stat().st_size / 1e6
    show(
        f"`drive` on a Nemo log of {megabytes:.0f} MB",
        f"{cost.seconds:.0f} s, {cost.gigabytes:.2f} GB",
    )


def main(names):
    parts = {f.__name__: f for f in (sweep, score, assess, files, duration, report, tables)}
    print(f"{psutil.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| what | measured | limit |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        write_corpus(Path(scratch))
        for name in names or parts:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])

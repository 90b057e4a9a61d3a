"""Commands for people who build noise reduction."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import speechgauge as sg
from speechgauge.cli import frame
from speechgauge.cli.frame import Channel, Data, Measures, Rate, makes_rows

Pairs = Annotated[Path | None, Option(help="A table that lists the audio, one row each.")]
Pattern = Annotated[
    str | None,
    Option(help=r"Pair by the part of the names that this matches, such as 'fileid_\d+'."),
]
By = Annotated[list[str] | None, Option(help="Break the means down by this column. Repeatable.")]


@makes_rows(frame.BULK)
def demo(
    options: Any,
    study: Annotated[str, Option(help="sweep, or campaign.")] = "sweep",
) -> "sg.Result":
    """Run a small study on synthetic audio, with no download.

    Example: speechgauge demo -o out/demo
    """
    result = sg.demo(study, **options)  # type: ignore[arg-type]
    if not options["output"]:
        frame.tell("Add -o DIR for the report, with its figures and audio.")
    return result


@makes_rows(frame.OUTSIDE)
def sweep(
    options: Any,
    study: Annotated[Path, Argument(help="The study file (TOML).")],
    data: Data = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only count the conditions and estimate the time.")
    ] = False,
) -> "sg.Result | frame.Plain":
    """Tune a noise reducer: speech × noise × SNR × systems × parameter values.

    Example: speechgauge sweep study.toml -o out/study
    """
    if dry_run:
        size = sg.dry_run(study, data=data, **{k: options[k] for k in ("jobs", "channel", "rate")})
        return frame.Plain(str(size), asdict(size))
    return sg.sweep(study, data=data, **options)


@makes_rows(frame.AUDIO)
def assess(
    options: Any,
    clean: Annotated[
        str | None, Option(help="The clean speech: a file, folder, glob or wav.scp.")
    ] = None,
    noisy: Annotated[str | None, Option(help="The mixture that the system was fed.")] = None,
    noise: Annotated[str | None, Option(help="Or the noise that was added to the speech.")] = None,
    enhanced: Annotated[
        list[str] | None, Option(metavar="[NAME=]AUDIO", help="A system's output. Repeatable.")
    ] = None,
    speech_component: Annotated[
        str | None, Option(help="The output's speech, if you have it.")
    ] = None,
    noise_component: Annotated[
        str | None, Option(help="The output's noise, if you have it.")
    ] = None,
    pairs: Pairs = None,
    split: Annotated[str, Option(help="regularised, or clipped.")] = "regularised",
    baseline: Annotated[
        bool | None, Option(help="Add the unprocessed input. Default: with several systems.")
    ] = None,
    measures: Measures = None,
    pattern: Pattern = None,
    by: By = None,
) -> "sg.Result":
    """Measure any enhancer's speech quality, noise attenuation and musical noise.

    Example: speechgauge assess --clean clean --noisy noisy --enhanced a=a --enhanced b=b
    """
    return sg.assess(
        clean=clean, noisy=noisy, noise=noise, systems=frame.named_audio(enhanced or ()),
        speech_component=speech_component, noise_component=noise_component, pairs=pairs,
        split=split, baseline=baseline, measures=measures, pattern=pattern, by=by or (),  # type: ignore[arg-type]
        **options,
    )  # fmt: skip


@makes_rows(frame.AUDIO)
def score(
    options: Any,
    reference: Annotated[str | None, Argument(help="A file, folder, glob or wav.scp.")] = None,
    degraded: Annotated[
        list[str] | None, Argument(help="The same; or several, as NAME=AUDIO, to compare.")
    ] = None,
    pairs: Pairs = None,
    measures: Measures = None,
    pattern: Pattern = None,
    by: By = None,
) -> "sg.Result":
    """Score recordings against their references: PESQ, STOI, SI-SDR and more.

    Example: speechgauge score clean degraded --measures pesq_wb,stoi
    """
    systems = frame.named_audio(degraded or ())
    alone = systems.popitem()[1] if degraded and list(systems.values()) == degraded[:1] else None
    return sg.score(
        reference=reference, degraded=alone, systems=systems, pairs=pairs, measures=measures,
        pattern=pattern, by=by or (), **options,
    )  # fmt: skip


@makes_rows(frame.AUDIO)
def level(
    options: Any,
    files: Annotated[list[str], Argument(help="Files, folders, globs or wav.scp.")],
) -> "sg.Result":
    """Measure the active speech level by ITU-T P.56.

    Example: speechgauge level recordings/*.wav
    """
    return sg.level(files, **options)


def enhance(
    source: Annotated[Path, Argument(metavar="IN", help="The noisy recording.")],
    target: Annotated[Path, Argument(metavar="OUT", help="The file to write.")],
    system: Annotated[
        str, Option(help="mmse-stsa, mmse-lsa, wiener, spectral-subtraction or identity.")
    ] = "mmse-stsa",
    values: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A parameter. Repeatable.")
    ] = None,
    channel: Channel = None,
    rate: Rate = None,
) -> None:
    """Reduce the noise in a recording with a built-in enhancer.

    Example: speechgauge enhance noisy.wav clean.wav --system mmse-stsa --set beta=0.98
    """
    parameters = frame.assignments(values, "--set")
    sg.enhance(source, target, system=system, parameters=parameters, channel=channel, rate=rate)

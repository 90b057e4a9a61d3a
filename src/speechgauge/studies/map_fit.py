"""Mappings from one model's scores to another's, and whether they depend on a group."""

from dataclasses import asdict, dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from speechgauge.errors import InputError, unknown
from speechgauge.inputs.mapping_file import MappingLike, read_mapping
from speechgauge.inputs.tables import Table, TableLike, read_table
from speechgauge.inputs.times import DateOrder, read_times
from speechgauge.stats.curves import MODELS, ROWS_FOR_DEGREE, Fitter
from speechgauge.stats.held_out import Validated, fit_and_validate
from speechgauge.stats.intervals import BLOCKS, blocks, mean_interval
from speechgauge.stats.mappings import POOLED
from speechgauge.studies import map_against, wording
from speechgauge.studies.map_dependence import judge_dependence
from speechgauge.studies.result import Result
from speechgauge.studies.run import OutputOptions, beside, running, with_remarks
from speechgauge.studies.score_table import add_note, left_out, read_scores

MAX_GROUPS = 100


@dataclass(frozen=True)
class _Fits:
    """The pooled curve and the groups', and what each row's own curve made of it."""

    pooled: Validated
    groups: dict[str, Validated]
    points: pd.DataFrame
    held_out: str


def map_fit(
    table: TableLike,
    *,
    x: str,
    y: str,
    by: str | None = None,
    talker: str | None = None,
    time: str | None = None,
    model: str = "monotone",
    degree: int = 3,
    against: MappingLike | None = None,
    threshold: float = 2.5,
    date_order: DateOrder | None = None,
    **options: Unpack[OutputOptions],
) -> Result:
    """Fit y from x, pooled and for each group of ``by``, and test whether the group matters.

    ``model`` is monotone, logistic or unconstrained. Rows are in time order unless ``time`` names
    a column. ``talker`` makes the talker the unit. ``against`` is a mapping to compare with, in the
    regions on either side of ``threshold``. ``details["json"]`` has the curves and the verdict.
    """
    if model not in MODELS:
        raise InputError(unknown("model", model, MODELS))
    if degree not in ROWS_FOR_DEGREE:
        raise InputError(f"a degree of {degree} cannot be used; give 1, 2 or 3")
    vendor, hashes = (None, {}) if against is None else read_mapping(against)
    scores = read_table(table, [x, y, by, talker, time])
    roles = {"x": x, "y": y, "group": by, "talker": talker, "time": time}
    names = {role: scores.column(name) for role, name in roles.items() if name}
    if len({names.get(role, role) for role in ("x", "y", "group")}) < 3:
        raise InputError(f"{scores.where}: --x, --y and --by need different columns")
    settings = {**names, "model": model, "degree": degree, "date_order": date_order}
    settings |= {"against": vendor.pooled.described(), "threshold": threshold} if vendor else {}
    with running("map fit", options, OutputOptions) as run:
        run.claim(settings, scores.hashes)
        every, notes, errors = _read(scores, names, date_order)
        where, table_notes, hashes = scores.where, scores.notes, scores.hashes | hashes
        del scores  # A million rows of text weigh more than all that follows.
        points = every.dropna(subset=[role for role in ("x", "y", "time") if role in every])
        points = points.sort_values("time", kind="stable") if time else points
        fitter = Fitter(model, degree)
        fits = _fitted(fitter, points, where)
        summary, described = _described(fits)
        verdict = judge_dependence(points, names["group"]) if by else None
        answer = {"x": names["x"], "y": names["y"], "by": names.get("group"), **described}
        answer |= {"dependence": verdict and asdict(verdict), "left_out": len(every) - len(points)}
        findings = [
            *([verdict.verdict] if verdict else []),
            *_in_words(fits, fitter, names, summary),
        ]
        tables, columns = {"curves": _bands(fits)}, ["mapped", "residual"]
        if vendor:
            tables["against"], words = map_against.compare(fits.points, vendor, threshold, names)
            findings, columns = findings + words, [*columns, "vendor_difference", "region"]
            answer["against"] = wording.records(tables["against"])
        lacking = len(every) - len(points) - errors.notna().sum()
        needed = " or no ".join(names[role] for role in ("x", "y", "time") if role in names)
        findings += [*left_out(lacking, len(every), needed), *table_notes]
        answer["findings"] = findings
        theirs = every[
            [role for role in names if role != "time" and (role != "talker" or talker != by)]
        ]
        ours = with_remarks(fits.points[columns].reindex(every.index), notes, errors)
        rows = beside(theirs.rename(columns=names), ours).reset_index(drop=True)
        details = {
            "json": answer,
            "summary_first": True,
            "columns": dict(zip(theirs, rows, strict=False)),
        }
        details |= {"held_out": fits.held_out}
        return run.finish(
            Result("map fit", rows, summary, findings, tables, details, settings), hashes
        )


def _read(
    scores: Table, names: dict[str, str], date_order: DateOrder | None
) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    (x, y), notes, errors = read_scores(scores, [names["x"], names["y"]])
    every = pd.DataFrame({"x": x, "y": y})
    labelled = {role: names[role] for role in ("group", "talker") if role in names}
    if "talker" in names and (corpus := scores.find("corpus")):
        labelled["corpus"] = corpus
    for role, name in labelled.items():
        every[role] = scores.labels(name)
        if role != "corpus":
            add_note(notes, every[role].isna(), f"no {name}, so it is in no test")
    if "group" in every and (count := every["group"].nunique()) > MAX_GROUPS:
        raise InputError(
            f"{scores.where}: {names['group']} has {count:,} values, past the limit of "
            f"{MAX_GROUPS} groups; name a column such as the language"
        )
    if "time" in names:
        every["time"] = read_times(scores, names["time"], date_order=date_order, order_only=True)[0]
        add_note(notes, every["time"].isna(), f"no {names['time']}")
    return every, notes, errors


def _folds(points: pd.DataFrame) -> tuple[np.ndarray, str]:
    """Return each row's fold, such that every group is spread over several, and what a fold is."""
    groups = pd.factorize(points["group"])[0] if "group" in points else np.zeros(len(points), int)
    if "talker" in points and points["talker"].groupby(groups).nunique().median() > 1:
        talkers = pd.factorize(points["talker"])[0]
        first_rows = np.unique(talkers, return_index=True)[1]
        dealt = np.argsort(np.argsort(groups[first_rows], kind="stable")) % BLOCKS
        return dealt[talkers - talkers.min()], "talkers"
    folds = np.zeros(len(points), int)
    for group in np.unique(groups):
        folds[groups == group] = blocks(np.count_nonzero(groups == group))
    return folds, "blocks of time"


def _fitted(fitter: Fitter, points: pd.DataFrame, where: str) -> _Fits:
    x, y = points["x"].to_numpy(), points["y"].to_numpy()
    folds, held_out = _folds(points) if len(points) else (np.zeros(0), "")
    try:
        pooled = fit_and_validate(fitter, x, y, folds)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    if pooled is None:
        raise InputError(
            f"{where}: {wording.count(len(x), 'row')} with both scores are too few, or x never "
            f"varies; a line needs {ROWS_FOR_DEGREE[1]} rows. Check that the columns hold numbers"
        )
    groups, mapped, predicted = {}, pooled.curve(x), pooled.predicted.copy()
    members = points.groupby("group", sort=False).indices if "group" in points else {}
    for name, at in members.items():
        if own := fit_and_validate(fitter, x[at], y[at], folds[at]):
            groups[name], mapped[at] = own, own.curve(x[at])
            predicted[at] = np.where(np.isnan(own.predicted), predicted[at], own.predicted)
    points = points.assign(
        fold=folds, mapped=mapped, residual=y - mapped, pooled_residual=y - pooled.curve(x),
        held_out=y - predicted, pooled_held_out=y - pooled.predicted,
    )  # fmt: skip
    return _Fits(pooled, groups, points, held_out)


def _rms(errors: pd.Series) -> float:
    return float(np.sqrt(np.square(errors).mean()))


def _described(fits: _Fits) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the curves as a table, and as the object that ``mapping.json`` holds."""
    parts = [(POOLED, fits.pooled, fits.points, "pooled_")]
    parts += [
        (n, own, fits.points[fits.points["group"] == n], "") for n, own in fits.groups.items()
    ]
    lines, stored = [], []
    for name, fit, own, prefix in parts:
        errors = {
            "rmse": _rms(own[f"{prefix}residual"]),
            "held_out_rmse": _rms(own[f"{prefix}held_out"]),
        }
        errors |= {} if prefix else {"pooled_held_out_rmse": _rms(own["pooled_held_out"])}
        span = dict(zip(("x_min", "x_max"), fit.curve.x_range or (), strict=True))
        lines.append({"group": name, "n": len(own), **span, **errors, "mapping": fit.curve.formula})
        known = {key: None if np.isnan(value) else value for key, value in errors.items()}
        stored.append({**fit.curve.described(), "n": len(own), **known})
    summary = pd.DataFrame(lines)
    summary["mapping"] = summary.pop("mapping")
    return summary, {"pooled": stored[0], "groups": dict(zip(fits.groups, stored[1:], strict=True))}


def _bands(fits: _Fits) -> pd.DataFrame:
    """Return every curve with its band. The pooled one has no group."""
    parts = [
        pd.DataFrame(fit.band, columns=["x", "y", "y_low", "y_high"]).assign(group=name)
        for name, fit in [(None, fits.pooled), *fits.groups.items()]
    ]
    return pd.concat(parts, ignore_index=True)


def _in_words(
    fits: _Fits, fitter: Fitter, names: dict[str, str], summary: pd.DataFrame
) -> list[str]:
    first, points = summary.iloc[0], fits.points
    unseen = f", and {first['held_out_rmse']:.3f} on held-out {fits.held_out}"
    sentences = [
        f"Pooled over {wording.count(first['n'], 'row')}, {names['y']} = {first['mapping']}, for "
        f"x = {names['x']} from {first['x_min']:.4g} to {first['x_max']:.4g}. The RMSE is "
        f"{first['rmse']:.3f}{'' if np.isnan(first['held_out_rmse']) else unseen}."
    ]
    if len(fits.groups) > 1:
        gain = mean_interval(
            points["pooled_held_out"] ** 2 - points["held_out"] ** 2, points["fold"]
        )
        verb = (
            "better than" if gain.low > 0 else "worse than" if gain.high < 0 else "no better than"
        )
        verb = "not clearly better than" if gain.low <= 0 < gain.mean else verb
        sentences.append(
            f"On held-out {fits.held_out}, a mapping per {names['group']} predicts {verb} the "
            f"pooled one: an RMSE of {_rms(points['held_out']):.3f} against "
            f"{_rms(points['pooled_held_out']):.3f}."
        )
    wanted = 4 if fitter.model == "logistic" else fitter.degree + 1
    if lowered := [
        f"{name} has a {fit.curve.shape}"
        for name, fit in [("the pooled mapping", fits.pooled), *fits.groups.items()]
        if len(fit.curve.coefficients) < wanted
    ]:
        sentences.append(
            f"Too few rows or values of x give a lower degree: {wording.listing(lowered)}."
        )
    groups = points["group"].dropna().unique() if "group" in points else []
    if bare := [name for name in groups if name not in fits.groups]:
        sentences.append(
            f"Too few rows for a line, so the pooled mapping serves {wording.listing(bare)}."
        )
    return sentences

"""Tables of means, and paired comparisons of systems."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from speechgauge.measures.catalogue import MEASURES
from speechgauge.stats.intervals import Estimate, holm, mean_interval

COMPARISON_COLUMNS = [
    "measure",
    "first",
    "second",
    "n",
    "difference",
    "difference_low",
    "difference_high",
    "p_value",
]


def interval_columns(name: str, estimate: Estimate) -> dict[str, float]:
    """Return an estimate as the columns ``name``, ``name_low`` and ``name_high``."""
    low, high = estimate.low, estimate.high
    if name in MEASURES:
        low, high = np.clip((low, high), *MEASURES[name].range)
    elif name.endswith("_index"):
        low = np.maximum(low, 0)
    return {name: estimate.mean, f"{name}_low": low, f"{name}_high": high}


def summarise(
    rows: pd.DataFrame, by: Sequence[str], measures: Sequence[str], units: Sequence[Any] = ()
) -> pd.DataFrame:
    """Return each group's rows, failures, and each measure's mean, interval and count.

    ``units`` are columns, or arrays as long as the rows, that label the independent units.
    """
    groups = (
        rows.groupby(list(by), dropna=False, sort=False).ngroup() if by else np.zeros(len(rows))
    )
    codes = [pd.factorize(rows[u] if isinstance(u, str) else u)[0] for u in units]
    values = {name: rows[name].to_numpy(np.float64, na_value=np.nan) for name in measures}
    failed = rows["error"].notna().to_numpy()
    members = pd.Series(np.arange(len(rows))).groupby(np.asarray(groups)).indices.values()
    records = []
    for at in members:
        record = {"n": len(at), "failed": int(failed[at].sum())}
        for name in measures:
            estimate = mean_interval(values[name][at], *(unit[at] for unit in codes))
            record |= {**interval_columns(name, estimate), f"{name}_n": estimate.n}  # type: ignore[dict-item]
        records.append(record)
    keys = rows[list(by)].iloc[[at[0] for at in members]].reset_index(drop=True)
    return keys.rename(columns={name: f"{name}_input" for name in records[0]}).join(
        pd.DataFrame(records)
    )


def comparison_row(measure: str, first: Any, second: Any, estimate: Estimate) -> dict[str, Any]:
    """Return one line of a comparison: ``first`` less ``second``."""
    return {
        "measure": measure,
        "first": first,
        "second": second,
        "n": estimate.n,
        **interval_columns("difference", estimate),
        "p_value": estimate.p_value,
    }


def with_holm(
    records: Sequence[dict[str, Any]], family: Sequence[str] = ("measure",)
) -> pd.DataFrame:
    """Return comparisons as a table, with p-values corrected over the pairs of each family."""
    table = pd.DataFrame(records) if records else pd.DataFrame(columns=COMPARISON_COLUMNS)
    table["p_holm"] = table.groupby(list(family))["p_value"].transform(holm) if records else []
    return table


def compare_systems(rows: pd.DataFrame, item: pd.Series, measures: Sequence[str]) -> pd.DataFrame:
    """Return paired t-tests between systems, on the items that all of them scored.

    A system that scored nothing is left out, or it would leave nothing to compare.
    """
    records = []
    for name in measures:
        scores = rows[name].groupby([item, rows["system"]], sort=False).mean().unstack()
        scores = scores[rows["system"].unique()].dropna(axis=1, how="all").dropna()
        for second, first in combinations(scores.columns, 2) if len(scores) else ():
            estimate = mean_interval(scores[first] - scores[second])
            records.append(comparison_row(name, first, second, estimate))
    return with_holm(records)

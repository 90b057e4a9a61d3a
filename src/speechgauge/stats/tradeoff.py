"""Choosing among settings: those that nothing beats, and the best under the user's limits."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from speechgauge.errors import InputError, unknown
from speechgauge.measures.catalogue import MEASURES

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_LIMIT = re.compile(r"\s*(\w+)\s*(>=|<=|>|<)\s*([+-]?(?:\d+\.?\d*|\.\d+))\s*")


@dataclass(frozen=True)
class Limit:
    """A demand on a measure's mean, such as ``speech_pesq_wb >= 3.8``."""

    measure: str
    comparison: str
    value: float

    @classmethod
    def parse(cls, text: str, measures: Sequence[str]) -> "Limit":
        """Read a limit on one of the measures of a study."""
        match = _LIMIT.fullmatch(text.replace("≥", ">=").replace("≤", "<=").lower())
        if not match:
            raise InputError(f"cannot read the limit '{text}'; write it as 'speech_pesq_wb >= 3.8'")
        if match[1] not in measures:
            raise InputError(f"the limit '{text}' has an {unknown('measure', match[1], measures)}")
        return cls(match[1], match[2], float(match[3]))

    def holds(self, values: pd.Series) -> pd.Series:
        """Say which values meet the limit. A missing one does not."""
        return _COMPARISONS[self.comparison](values, self.value)

    def __str__(self) -> str:
        return f"{self.measure} {self.comparison} {self.value:g}"


def unbeaten(means: pd.DataFrame, measures: Sequence[str]) -> np.ndarray:
    """Say which rows no other row matches in every measure and beats in one (the Pareto set)."""
    merit = np.column_stack([means[m].to_numpy(np.float64) * MEASURES[m].sign for m in measures])
    complete = ~np.isnan(merit).any(axis=1)
    beaten = [((merit >= row).all(axis=1) & (merit > row).any(axis=1)).any() for row in merit]
    return complete & ~np.array(beaten, bool)

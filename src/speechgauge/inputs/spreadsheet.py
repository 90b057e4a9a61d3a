"""Keeping text as text in a spreadsheet.

A cell that a spreadsheet would run as a formula is written with an apostrophe before it, and read
back without. Text that looks guarded already is guarded again, so every name comes back as it was.
"""

import re

import pandas as pd

_FORMULA = re.compile(r"'* *[=+\-@\t\r]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def guard(cells: pd.Series) -> pd.Series:
    """Return text cells as they are safe to write."""
    risky = {
        cell: f"'{cell}"
        for cell in cells.dropna().unique()
        if isinstance(cell, str) and _starts_a_formula(cell)
    }
    return cells.map(lambda cell: risky.get(cell, cell)) if risky else cells


def unguard(cell: str) -> str:
    """Return a cell's real text."""
    return cell[1:] if cell.startswith("'") and _starts_a_formula(cell[1:]) else cell


def _starts_a_formula(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and not _NUMBER.fullmatch(cell)

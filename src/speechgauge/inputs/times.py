"""Times in a table: dates in any usual order, clock times that pass midnight, or plain numbers."""

import datetime
import re
from typing import Literal

import numpy as np
import pandas as pd
from dateutil import parser

from speechgauge.errors import InputError
from speechgauge.inputs import cells
from speechgauge.inputs.tables import Table

DateOrder = Literal["dmy", "mdy"]

_STAMP = re.compile(
    r"(?:(?P<date>.*?)[ T,_]+)??(?P<h>\d{1,2}):(?P<m>\d\d)(?::(?P<s>\d\d)(?:[.,:](?P<f>\d+))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_YEAR_LAST = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d\d)")
_DAY_S = 86_400.0
_EPOCH = datetime.date(1970, 1, 1)
_SPREADSHEET_EPOCH_DAYS = 25_569
_NO_DATE = (datetime.datetime(1904, 1, 1), datetime.datetime(1908, 3, 3))


def past_midnight(clock_s: np.ndarray) -> np.ndarray:
    """Return times of day that run on, taking a step of over 12 hours as a change of day."""
    known = ~np.isnan(clock_s)
    running = clock_s.copy()
    running[known] = np.unwrap(clock_s[known], period=_DAY_S)
    return running


def read_times(
    table: Table, name: str, *, date_order: DateOrder | None = None, order_only: bool = False
) -> tuple[pd.Series, bool]:
    """Return seconds, and whether they count from 1970, which needs a date.

    Clock times take their date from a column ``date``, if there is one. With ``order_only``, dates
    such as 01/02/2024 pass if both readings put the rows in the same order.
    """
    text = table.frame[table.column(name)]
    if cells.is_number(next((cell for cell in text if cell), "")):
        values, faults = table.numbers(name)
        if len(faults):
            raise InputError(faults.iloc[0])
        return _from_numbers(values)
    dates, clock, zones = _split(table, text, name)
    if not any(dates) and (beside := table.find("date")) and beside != text.name:
        dates = _split(table, table.frame[beside], beside)[0]
    if not any(dates):
        return pd.Series(past_midnight(clock), text.index), False
    if len(set(zones[~np.isnan(clock)])) > 1:
        clock -= zones
    codes, spelled = pd.factorize(np.array(dates, object))
    orders = [date_order] if date_order else ["dmy", "mdy"]
    if not date_order and all("." in date for date in spelled if _YEAR_LAST.fullmatch(date)):
        orders = ["dmy"]  # Nobody writes the month first with points.
    readings, fault = [], None
    for order in orders:
        try:
            days = np.array([_day(date, order) for date in spelled])
            readings.append(days[codes] * _DAY_S + clock)
        except (ValueError, OverflowError) as error:
            fault = fault or error
    if not readings:
        raise InputError(f"{table.where}: {name} has a date that cannot be read ({fault}); mend it")
    first, last = (
        np.argsort(r, kind="stable") if order_only else r for r in (readings[0], readings[-1])
    )
    if not np.array_equal(first, last, equal_nan=True):
        raise InputError(
            f"{table.where}: the date '{next(d for d in spelled if d)}' may have the day or the "
            "month first; say which with --date-order dmy or mdy"
        )
    return pd.Series(readings[0], text.index), True


def _from_numbers(values: pd.Series) -> tuple[pd.Series, bool]:
    """Know Unix seconds and milliseconds, and spreadsheet days, by their size since 2001."""
    low, high = values.min(), values.max()
    if low > 1e12 and high < 4e12:
        return values / 1000, True
    if low > 1e9 and high < 4e9:
        return values, True
    if low > 36_892 and high < 73_000 and high - low < len(values) / 4:
        return (values - _SPREADSHEET_EPOCH_DAYS) * _DAY_S, True
    return values, False


def _split(table: Table, text: pd.Series, name: str) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return each cell's date as written, its seconds since midnight, and its zone's offset."""
    dates, clock, zones = [], np.full(len(text), np.nan), np.zeros(len(text))
    seen: dict[str, str] = {}
    for at, cell in enumerate(text):
        date = ""
        if stamp := _STAMP.fullmatch(cell):
            date, hour, minute, second, fraction, half, zone = stamp.groups("")
            hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
            if hours > 24 or int(minute) > 59:
                raise InputError(
                    f"{table.where}, line {text.index[at]}: '{cell}' is no time of day"
                )
            clock[at] = 3600 * hours + 60 * int(minute) + float(f"0{second}.{fraction}")
            if zone[:1] in ("+", "-"):
                zones[at] = int(zone[:3]) * 3600 + int(zone[0] + zone[-2:]) * 60
        elif not cells.is_missing(cell):
            date, clock[at] = cell, 0.0
        dates.append(seen.setdefault(date, date))
    return dates, clock, zones


def _day(date: str, order: str) -> float:
    """Return the days since 1970."""
    if not date:
        return np.nan
    if date.isdecimal() and len(date) == 5:
        return int(date) - _SPREADSHEET_EPOCH_DAYS
    if parts := _YEAR_LAST.fullmatch(date):
        first, second, year = int(parts[1]), int(parts[3]), int(parts[4])
        day, month = (first, second) if order == "dmy" else (second, first)
        try:
            return (datetime.date(year + 2000 * (year < 100), month, day) - _EPOCH).days
        except ValueError:
            raise ValueError(date) from None
    one, other = (parser.parse(date, default=d, ignoretz=True).date() for d in _NO_DATE)
    if one != other:
        raise ValueError(f"{date} lacks its day, month or year")
    return (one - _EPOCH).days

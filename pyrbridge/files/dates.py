"""Dates and timestamps, written in digits or with English month names."""

import re

import pandas as pd

from pyrbridge.errors import DataWarning, warn
from pyrbridge.files.reading import ColumnError

_TIME = r"(?:[ T]\d\d?:\d\d.*)?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*"
_YEAR_FIRST = r"\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME
_MONTH_NAMED = rf"(?:\d\d?[ -]?{_MONTH}[ -]?|{_MONTH} \d\d?,? )(?:\d{{4}}|\d\d){_TIME}"
# 1.2.10 is a version or a section, so points need a whole year or two digits in each part.
_YEAR_LAST = rf"(?:\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d){_TIME}"
_POSITIONS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}  # of year, month and day


def read_dates(name: str, cells: pd.Series, order: str | None, declared: bool) -> pd.Series | None:
    """The cells as timestamps, in UTC where they name a zone, if every one is a date."""
    if _all_match(cells, _YEAR_FIRST) or (declared and _all_match(cells, r"\d{8}")):
        return _parse(cells)
    if _all_match(cells, _MONTH_NAMED):
        times = _parse(cells)
    elif _all_match(cells, _YEAR_LAST):
        times = _read_in_order(name, cells, order)
    else:
        return None
    if times is None:
        return None
    latest = times.idxmax()
    if times[latest] > pd.Timestamp.now() and not re.search(r"\d{4}", cells[latest]):
        warn(
            f"Read {cells[latest]!r} in column {name!r} as {times[latest]:%Y-%m-%d}, which is in "
            "the future. Write years with four digits, or set dates to 'ymd' if the year is first.",
            DataWarning,
        )
    return times


def _all_match(cells: pd.Series, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, cells.iloc[0]) and cells.str.fullmatch(pattern).all())


def _parse(cells: pd.Series) -> pd.Series | None:
    for form in ("ISO8601", "mixed"):  # the second is slow, and reads month names, AM and PM
        try:
            return pd.to_datetime(cells, format=form, utc=True).dt.tz_localize(None)
        except (ValueError, OverflowError):
            continue
    return None


def _read_in_order(name: str, cells: pd.Series, order: str | None) -> pd.Series | None:
    parts = cells.str.extract(r"(\d+)\D(\d+)\D(\d+)(.*)")
    readings = {}
    for candidate in dict.fromkeys(["dmy", "mdy", order or "dmy"]):
        year, month, day = (parts[position] for position in _POSITIONS[candidate])
        if month.astype(int).max() <= 12 and day.astype(int).max() <= 31:
            # Two-digit years run from 1969 to 2068, as in R.
            year = year.where(year.str.len() == 4, ("19" + year).where(year >= "69", "20" + year))
            if (times := _parse(year + "-" + month + "-" + day + parts[3])) is not None:
                readings[candidate] = times
    if not readings:
        return None
    if order is not None:
        if order not in readings:
            raise ColumnError(f"The dates in column {name!r} are not in the order dates={order!r}.")
        return readings[order]
    first, *others = readings.values()
    if others and not first.equals(others[0]):
        raise ColumnError(
            f"The dates in column {name!r}, such as {cells[first != others[0]].iloc[0]!r}, may "
            "have the day or the month first. Set dates to 'dmy' or 'mdy'."
        )
    return first

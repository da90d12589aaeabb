"""Columns of typed-in text become numbers, truth values, dates or categories."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrbridge.errors import DataWarning, InputError, listing, warn

CELL_END = "\0"  # a column is one string, which is far lighter than a string for each cell

_MISSING_ANYWHERE = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "<NA>"}
_MISSING_NUMBER = re.compile(r"|n/?a|nan|null|none|<na>|[-.?\u2013\u2014]|#[a-z/0]+[!?]?", re.I)
_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?)(?P<prefix>[$€£¥]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '\u2019](?=\d{3}(?!\d)))*)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<minus>-?)(?P<suffix> ?[%$€£¥]| [^\d\s)]{1,8})?(?(open)\))"
)
_WRITTEN_WITH = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?"),
}
_TIME = r"(?:[ T]\d\d?:\d\d.*)?"
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?" + _TIME)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(?:\d{4}|\d\d)" + _TIME)
_MONTH_NAMED = re.compile(r"(?:\d\d?[ -][A-Za-z]{3,9}|[A-Za-z]{3,9} \d\d?),?[ -]\d{2,4}" + _TIME)


class _Numbers(NamedTuple):
    """A column's readings by decimal mark: one if its cells prove the mark, else two."""

    readings: dict[str, np.ndarray]
    column: str


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def is_missing(cell: str) -> bool:
    return _MISSING_NUMBER.fullmatch(cell.strip()) is not None


def _match_number(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip())


def looks_numeric(cell: str) -> bool:
    return _match_number(cell) is not None


def type_columns(
    names: Sequence[str],
    columns: Iterable[str],
    lines: Sequence[int],
    decimal: str | None,
    dates: str | None,
    semicolons: bool,
) -> list[Any]:
    """Type each column. One that reads either way, like 1,234, follows the file's other columns."""
    typed = [_type(name, text, dates) for name, text in zip(names, columns, strict=True)]
    numeric = {j: read for j, read in enumerate(typed) if isinstance(read, _Numbers)}
    proven = {mark for c in numeric.values() if len(c.readings) == 1 for mark in c.readings}
    for j, (readings, column) in numeric.items():
        mark = decimal or (next(iter(proven)) if len(proven) == 1 else None)
        if len(readings) == 1:
            (mark,) = readings
        elif mark is None:
            differs = np.flatnonzero(np.abs(readings["."] - readings[","]) > 0)
            if len(differs) and (semicolons or "," in proven or "," in column):
                i, cells = differs[0], column.split(CELL_END)
                raise InputError(
                    f"{cells[i].strip()!r} in column {names[j]!r}, line {lines[i]}, may be "
                    f"{readings['.'][i]:g} or {readings[','][i]:g}. Set decimal to '.' or ','."
                )
        values = readings[mark or "."]
        whole = np.all(np.abs(values) < 2**53) and not np.any(values % 1)
        typed[j] = values.astype(np.int64) if whole else values
    return typed


def _type(name: str, column: str, dates: str | None) -> Any:
    if (plain := _plain_numbers(column)) is not None:
        return plain
    codes, distinct = pd.factorize(np.array(column.split(CELL_END), dtype=object))
    distinct = [clean(cell) for cell in distinct]
    present = [cell for cell in distinct if not is_missing(cell)]
    if readings := _written_numbers(name, distinct):
        return _Numbers({mark: values[codes] for mark, values in readings.items()}, column)
    if {cell.lower() for cell in present} <= {"true", "false"}:
        truth = pd.array([{"t": True, "f": False}.get(c[:1].lower()) for c in distinct], "boolean")
        return truth[codes] if truth.isna().any() else truth[codes].to_numpy(bool)
    if (times := _dates(name, present, dates)) is not None:
        known = {cell: i for i, cell in enumerate(present)}
        positions = np.array([known.get(cell, -1) for cell in distinct])
        return times.array.take(positions[codes], allow_fill=True)
    _warn_of_near_repeats(name, present)
    return np.array([None if c in _MISSING_ANYWHERE else c for c in distinct], object)[codes]


def _plain_numbers(column: str) -> _Numbers | None:
    """The quick way, for numbers as programs write them: one decimal mark, and no grouping."""
    marks = [mark for mark in _WRITTEN_WITH if mark in column]
    if len(marks) > 1 or "_" in column:  # Python would read the code 1_2 as twelve
        return None
    if marks:
        grouped = _WRITTEN_WITH["." if marks == [","] else ","]
        marked = (cell[0] for cell in re.finditer(f"[^{CELL_END}]+", column) if marks[0] in cell[0])
        if all(grouped.fullmatch(cell.strip(" +-")) for cell in marked):
            return None
    cells = column.replace(",", ".").split(CELL_END)
    try:
        values = np.array([cell if cell and cell != "NA" else "nan" for cell in cells], dtype=float)
    except ValueError:
        return None
    return _Numbers(dict.fromkeys(marks or _WRITTEN_WITH, values), column)


def _written_numbers(name: str, distinct: Sequence[str]) -> dict[str, np.ndarray]:
    """Readings of numbers with grouped digits, decimal commas, accountants' signs or one unit."""
    readings = {mark: np.full(len(distinct), np.nan) for mark in _WRITTEN_WITH}
    units = set()
    for i, cell in enumerate(distinct):
        if is_missing(cell):
            continue
        if cell.lower().lstrip("+-") in ("inf", "infinity"):
            for values in readings.values():
                values[i] = float(cell)
            continue
        if not (match := _match_number(cell)):
            return {}
        units.add(match["prefix"] + (match["suffix"] or "").strip())
        digits = re.sub("[ '\u2019]", "", match["digits"])
        readings = {m: v for m, v in readings.items() if _WRITTEN_WITH[m].fullmatch(digits)}
        if not readings or len(units) > 1:
            return {}
        negative = match["open"] or "-" in match["sign"] + match["late_sign"] + match["minus"]
        for mark, values in readings.items():
            bare = digits.replace("," if mark == "." else ".", "").replace(",", ".")
            values[i] = float("-" * bool(negative) + bare + (match["exponent"] or ""))
    if unit := "".join(units):
        warn(f"Read column {name!r} as numbers, without the unit {unit!r}.", DataWarning)
    return readings


def _dates(name: str, present: list[str], order: str | None) -> pd.DatetimeIndex | None:
    if all(map(_YEAR_LAST.fullmatch, present)):
        parts = [(int(m[1]), int(m[3])) for m in map(_YEAR_LAST.fullmatch, present) if m]
        firsts, seconds = zip(*parts, strict=True)
        fitting = {"dmy": max(seconds) <= 12, "mdy": max(firsts) <= 12}
        possible = [key for key, fits in fitting.items() if fits and order in (None, key)]
        if not any(fitting.values()) or 0 in firsts + seconds:
            return None
        if not possible:
            raise InputError(f"The dates in column {name!r} are not in the order dates={order!r}.")
        if len(possible) > 1 and firsts != seconds:
            raise InputError(
                f"The dates in column {name!r}, such as {present[0]!r}, may have the day or the "
                "month first. Set dates to 'dmy' or 'mdy'."
            )
        order = possible[0]
    elif all(_YEAR_FIRST.fullmatch(cell) or _MONTH_NAMED.fullmatch(cell) for cell in present):
        order = None
    else:
        return None
    times = pd.to_datetime(
        present, format="mixed", dayfirst=order == "dmy", utc=True, errors="coerce"
    )
    return None if times.hasnans else times.tz_localize(None)


def _warn_of_near_repeats(name: str, present: Sequence[str]) -> None:
    """Whether "Aa" and "aa" are one category is for the user to say."""
    spellings = defaultdict(set)
    for cell in present:
        spellings[unicodedata.normalize("NFKC", cell).casefold().rstrip(".")].add(cell)
    if alike := next((found for found in spellings.values() if len(found) > 1), None):
        warn(
            f"Column {name!r} has the spellings {listing(sorted(alike))}, which count as "
            "different categories. Make them the same if they are one.",
            DataWarning,
        )

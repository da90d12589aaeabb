"""Numbers as people write them, and the codes and lists that only look like numbers."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?)(?P<prefix>[$€£¥]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[1-9]\d{0,2}(?:[ '\u2019]\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)"
    r"(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<minus>-?)"
    r"(?P<suffix> ?[%$€£¥]| [^\d\s)]{1,8})?(?(open)\))"
)
_WRITTEN_WITH = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?"),
}
_WITHOUT_GROUPING = {
    ".": str.maketrans("", "", ", '\u2019"),
    ",": str.maketrans(",", ".", ". '\u2019"),
}
_CODE = re.compile(r"\d+(?:[.,]\d\d?)?")
_TICKED = re.compile(r"\d\d?|([1-9]\d?),(?!\1$)[1-9]\d?")


class Numbers(NamedTuple):
    """The cells' values under each decimal mark that fits them all, and their common unit."""

    readings: dict[str, np.ndarray]
    unit: str = ""


def _match(cell: str) -> re.Match[str] | None:
    return _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip())


def looks_numeric(cell: str) -> bool:
    return _match(cell) is not None


def read_numbers(cells: Iterable[str], marks: Iterable[str]) -> Numbers | None:
    """Read numbers with grouped digits, accountants' brackets or one unit, if every cell is one."""
    readings: dict[str, list[float]] = {mark: [] for mark in marks}
    units = set()
    for cell in cells:
        if cell.lower() in ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity"):
            for values in readings.values():
                values.append(float(cell))
            continue
        if not (match := _match(cell)):
            return None
        if match["minus"] and not re.search(r"\d[.,]\d\d|\d\d[.,]\d", cell):
            return None  # 12.50- is a sum of money, but 1- is a grade
        units.add(match["prefix"] + (match["suffix"] or "").strip())
        digits = re.sub("[ '\u2019]", "", match["digits"])
        readings = {m: v for m, v in readings.items() if _WRITTEN_WITH[m].fullmatch(digits)}
        if not readings or len(units) > 1:
            return None
        negative = match["open"] or "-" in match["sign"] + match["late_sign"] + match["minus"]
        for mark, values in readings.items():
            bare = digits.translate(_WITHOUT_GROUPING[mark])
            values.append(float("-" * bool(negative) + bare + (match["exponent"] or "")))
    return Numbers({mark: np.array(values) for mark, values in readings.items()}, "".join(units))


def may_be_codes(cells: Iterable[str]) -> bool:
    """Unlike measurements, codes have no sign, no exponent and at most two digits after a point."""
    return all(map(_CODE.fullmatch, cells))


def are_codes(cells: Collection[str]) -> bool:
    """Whether the spelling shows labels: 007, 2E3, or (1), in a column with nothing else."""
    if may_be_codes(cells):
        return any(cell[0] == "0" and cell[1:2].isdigit() for cell in cells)
    return all(re.fullmatch(r"\d+[eE]\d+|\(\d+\)", cell) for cell in cells)


def merged_codes(cells: Collection[str]) -> tuple[str, str] | None:
    """Two codes, such as 1.1 and 1.10, that would become one number."""
    if not may_be_codes(cells):
        return None
    shorter = {cell[:-1] for cell in cells if cell[-3:-2] in (".", ",") and cell[-1] == "0"}
    return next(((cell, cell + "0") for cell in cells if cell in shorter), None)


def may_be_lists(cells: Collection[str], strictly: bool) -> bool:
    """Whether cells such as 1,2 may be the options ticked in a survey.

    They are numbered from 1 to 99, or `strictly` to 20 and listed in order.
    """
    if not all(map(_TICKED.fullmatch, cells)):
        return False
    pairs = [cell.split(",") for cell in cells if "," in cell]
    return bool(pairs) and (not strictly or all(int(a) < int(b) <= 20 for a, b in pairs))

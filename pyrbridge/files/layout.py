"""Find the header and the data among the titles, notes and empty rows of a sheet."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyrbridge.errors import DataWarning, InputError, warn
from pyrbridge.files.cells import clean, is_missing, looks_numeric

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average)\W*", re.IGNORECASE)


class Row(NamedTuple):
    line: int
    cells: list[str]


def _filled(row: Row) -> set[int]:
    return {j for j, cell in enumerate(row.cells) if cell.strip()}


def find_table(rows: list[Row], header: int | None) -> tuple[list[str], list[Row]]:
    """The column names and rows of equal length. The name "" marks a column of row labels."""
    rows = [row for row in rows if any(map(str.strip, row.cells)) and row.line >= (header or 0)]
    if not rows:
        raise InputError("The file is empty." if header is None else f"There is no line {header}.")
    sample = rows[len(rows) // 2 :][:100]
    used = {j for j, n in Counter(j for row in sample for j in _filled(row)).items() if n > 1}
    used = used or _filled(rows[-1])
    width = Counter(len(row.cells) for row in reversed(sample)).most_common(1)[0][0]

    top = 0 if header else _find_header(rows, used, width)
    head, body = rows[top], rows[top + 1 :]
    body = _without_notes([row for row in body if row.cells != head.cells], len(used))
    if not body:
        raise InputError(f"The file has column names on line {head.line}, but no rows of data.")
    names = [clean(cell) for cell in head.cells]
    if len(names) == width - 1 and width - 1 in used:
        names.insert(0, "")  # R's write.table gives its row names no heading
    _even_out(body, names, width, head.line)
    keep = _columns_to_keep(names, body, head.line)
    if len(keep) < len(names):
        names = [names[j] for j in keep]
        body = [Row(row.line, [row.cells[j] for j in keep]) for row in body]
    _check_kinds_of_row(Row(head.line, names), body, trusted=header is not None)
    return names, body


def _find_header(rows: list[Row], used: set[int], width: int) -> int:
    """The first row that names every column with data, or failing that, most of them."""
    named = used - {min(used)} if len(used) > 2 else {max(used)}
    nearly = None
    for i, row in enumerate(rows[:100]):
        filled = _filled(row)
        complete = named <= filled or len(filled) == len(row.cells) == width - 1 > 1
        if complete:
            numbers = any(looks_numeric(cell) for cell in row.cells)
            return nearly if numbers and nearly == i - 1 else i
        if len(filled) > len(used) / 2:
            nearly = i
    return nearly or 0


def _without_notes(body: list[Row], columns: int) -> list[Row]:
    notes = []
    while body and columns > 2 and len(filled := _filled(body[-1])) == 1:
        if looks_numeric(body[-1].cells[filled.pop()]):
            break
        notes.append(body.pop().line)
    if notes:
        warn(f"Left out the notes below the table, from line {notes[-1]} on.", DataWarning)
    return body


def _even_out(body: list[Row], names: list[str], width: int, header_line: int) -> None:
    """Empty fields may trail or not. Any other difference in length may hide a shifted value."""
    while not names[-1] and len(names) > width:
        names.pop()
    needed = max(j for j, name in enumerate(names) if name) + 1
    for row in body:
        if len(row.cells) == len(names):
            continue
        if len(row.cells) < needed or any(map(str.strip, row.cells[len(names) :])):
            raise InputError(
                f"Line {row.line} has {len(row.cells)} fields, but the header on line "
                f"{header_line} has {len(names)}. Mend the line, put quotes around values that "
                "hold the separator, or set header or separator."
            )
        row.cells[:] = (row.cells + [""] * len(names))[: len(names)]


def _columns_to_keep(names: list[str], body: list[Row], header_line: int) -> list[int]:
    keep: list[int] = []
    for j, name in enumerate(names):
        if not name and not any(row.cells[j].strip() for row in body):
            continue
        if not name and (keep or len({row.cells[j] for row in body}) < len(body)):
            raise InputError(
                f"Column {j + 1} has values but no name on line {header_line}. Name it, or set "
                "header to the line that holds the names."
            )
        keep.append(j)
    return keep


def _check_kinds_of_row(head: Row, body: list[Row], trusted: bool) -> None:
    """Refuse a header of numbers, and a row of units or totals among the data."""
    sample = body[len(body) // 2 :][:20]
    numeric = [
        j
        for j, name in enumerate(head.cells)
        if name and sum(looks_numeric(row.cells[j]) for row in sample) > len(sample) / 2
    ]
    if numeric and not trusted and all(looks_numeric(head.cells[j]) for j in numeric):
        raise InputError(
            f"Line {head.line} holds numbers, not column names. Add a line of names above it, or "
            f"set header to {head.line} if these are the names."
        )
    for row in (*body[:5], body[-1]):
        cells = [row.cells[j] for j in numeric if not is_missing(row.cells[j])]
        if cells and len(numeric) > 1 and not any(map(looks_numeric, cells)):
            raise InputError(
                f"Line {row.line} has text such as {cells[0]!r} in every column of numbers. Delete "
                "it if it holds units or notes, or set header to it if it holds the names."
            )
    for j, cell in enumerate(body[-1].cells):
        if _SUMMARY.fullmatch(cell.strip()) and all(row.cells[j] != cell for row in body[:-1]):
            raise InputError(f"Line {body[-1].line} ({cell!r}) is a summary, not data. Delete it.")


def refuse_totals(frame: pd.DataFrame, last_line: int) -> None:
    """Refuse a last row that is the sum of those above it, whatever it is called."""
    numbers = frame.select_dtypes("number").to_numpy(float)
    if len(numbers) < 5:
        return
    given = np.isfinite(numbers[-1]) & (np.count_nonzero(np.nan_to_num(numbers[:-1]), axis=0) > 2)
    last, sums = numbers[-1, given], np.nansum(numbers[:-1, given], axis=0)
    largest = np.abs(last) > np.nanmax(np.abs(numbers[:-1, given]), axis=0)
    if np.count_nonzero(np.isclose(last, sums, rtol=1e-6, atol=0) & largest) > given.sum() / 2:
        raise InputError(f"Line {last_line} is the total of the rows above, not data. Delete it.")

"""Read a table from a file, as people and spreadsheets save them."""

import csv
import os
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, Literal
from zipfile import BadZipFile

import pandas as pd

from pyrbridge.errors import InputError, listing
from pyrbridge.files.cells import CELL_END, type_columns
from pyrbridge.files.layout import Row, find_table, refuse_totals
from pyrbridge.options import check_choice, check_count

# In order of preference: a file of decimal commas splits evenly at its commas too.
_SEPARATORS = ("\t", ";", "|", ",", " ")
_UNREADABLE = (".xls", ".xlsb", ".ods", ".numbers", ".rdata", ".rda", ".gz", ".zip", ".json")


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    header: int | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    dates: Literal["dmy", "mdy"] | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Read CSV, TSV, Excel (.xlsx), Parquet or R's .rds, going by the file's extension.

    The separator, the decimal mark, the order of day and month and the `header` line (counted
    from 1) are found from the file. Where it leaves one open, the error names the option to set.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    header = None if header is None else check_count("header", header)
    decimal = None if decimal is None else check_choice("decimal", decimal, (".", ","))
    dates = None if dates is None else check_choice("dates", dates, ("dmy", "mdy"))
    if not path.exists():
        raise InputError(f"There is no file {str(path)!r}.")
    if suffix in _UNREADABLE:
        raise InputError(f"{suffix} files cannot be read. Save as CSV, .xlsx, Parquet or .rds.")
    try:
        if suffix == ".rds":
            from pyrbridge.r.packages.calls import read_rds

            return read_rds(path)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        if suffix in (".xlsx", ".xlsm"):
            rows = _sheet_rows(path, sheet)
        else:
            rows, separator = _text_rows(path, separator, encoding)
    except ImportError as error:
        package = "openpyxl" if suffix.startswith(".xl") else "pyarrow"
        raise InputError(f"Reading {suffix} files needs: pip install {package}") from error
    except OSError as error:
        raise InputError(f"{str(path)!r} cannot be read: {error.strerror or error}.") from error
    names, body = find_table(rows, header)
    lines = [row.line for row in body]
    typed = type_columns(names, _columns(body), lines, decimal, dates, semicolons=separator == ";")
    frame = pd.DataFrame(dict(enumerate(typed))).set_axis(names, axis="columns")
    refuse_totals(frame, lines[-1])
    return frame.set_index("").rename_axis(None) if "" in names else frame


def _columns(body: list[Row]) -> list[str]:
    """Transpose a few rows at a time, so that their cells stay in the processor's cache."""
    blocks = []
    for start in range(0, len(body), 128):
        rows = [row.cells for row in body[start : start + 128]]
        blocks.append(list(map(CELL_END.join, zip(*rows, strict=True))))
    return list(map(CELL_END.join, zip(*blocks, strict=True)))


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except ValueError as error:
        raise InputError(f"{str(path)!r} is not a sound Parquet file: {error}") from error


def _sheet_rows(path: Path, sheet: str | None) -> list[Row]:
    from openpyxl import load_workbook

    try:
        book = load_workbook(path, read_only=True, data_only=True)
    except (BadZipFile, KeyError, SyntaxError, ValueError) as error:
        raise InputError(f"{str(path)!r} is not a sound Excel workbook: {error}") from error
    try:
        pages = {page.title: page for page in book.worksheets}
        for page in pages.values():
            page.reset_dimensions()  # some programs record a wrong extent
        filled = [
            title
            for title, page in pages.items()
            if page.sheet_state == "visible" and _holds_a_table(page)
        ]
        if sheet is None and len(filled) > 1:
            raise InputError(f"The workbook has the sheets {listing(filled)}. Set sheet to one.")
        if sheet is not None and sheet not in pages:
            raise InputError(f"There is no sheet {sheet!r}. The sheets are {listing(pages)}.")
        page = pages[sheet or next(iter(filled or pages))]
        grid = [[_cell_text(cell) for cell in row] for row in page.iter_rows(values_only=True)]
    finally:
        book.close()
    width = max(map(len, grid), default=0)
    return [Row(i, cells + [""] * (width - len(cells))) for i, cells in enumerate(grid, 1)]


def _holds_a_table(page: Any) -> bool:
    """Unlike a sheet of notes, a table has several rows of several cells."""
    rows = islice(page.iter_rows(values_only=True), 200)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 2


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        # A real number must not look like the ambiguous text 1.234.
        return repr(cell) + "0" * (repr(cell)[-4:-3] == ".")
    if isinstance(cell, datetime):
        return cell.isoformat()
    return "" if cell is None else str(cell)


def _text_rows(path: Path, separator: str | None, encoding: str) -> tuple[list[Row], str]:
    try:
        with path.open(encoding=encoding, newline="") as stream:
            lines = [line.replace(CELL_END, "") for line in stream]
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{str(path)!r} cannot be read as {encoding.removesuffix('-sig')} text. Save it as "
            "CSV UTF-8, or set encoding to the one it has, such as cp1252 or utf-16."
        ) from error
    if separator is None:
        separator = max(_SEPARATORS, key=lambda candidate: _evenness(lines, candidate))
    separator = "\t" if separator in ("\\t", "tab") else separator
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"separator={separator!r} must be one character, such as ';'.")
    rows: list[Row] = []
    reader = _reader(lines, separator)
    start = 1
    try:
        for cells in reader:
            rows.append(Row(start, cells))
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {start} cannot be read ({error}). Check its quotes.") from error
    if rows and rows[-1].line < len(lines) and "".join(lines[rows[-1].line - 1 :]).count('"') % 2:
        raise InputError(f"Line {rows[-1].line} opens a quote that is never closed.")
    return rows, separator


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _evenness(lines: list[str], separator: str) -> float:
    """The share of the first lines that split into the same number of fields, at least two."""
    try:
        widths = [len(cells) for cells in islice(_reader(lines, separator), 200) if any(cells)]
    except csv.Error:
        return -1.0
    width, count = Counter(widths or [0]).most_common(1)[0]
    if width < 2:
        return 0.0
    return count / len(widths) / (2 if separator == " " else 1)  # text is full of spaces

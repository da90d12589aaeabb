"""Delimited text. The first rows show the layout, and pandas parses the file."""

import re
import warnings
from collections import deque
from collections.abc import Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyrbridge.errors import InputError
from pyrbridge.files import numerals
from pyrbridge.files.columns import Contents, Notation, distinct_cells, is_text
from pyrbridge.files.layout import Body, Row, find_header, read_body, rows_equal_to
from pyrbridge.files.reading import MISSING_TEXT, Reading
from pyrbridge.files.text import Dialect, StandardText, count_separators, find_dialect, open_text

SAMPLE_ROWS = 1000
_SAMPLE_CELLS = 200_000
_FEW = 100  # pandas is slow to parse a column of more categories
_MOST_CODED_COLUMNS = 200  # a table with more columns of small numbers is a matrix of counts

# A whole column, one cell to a line, of numbers as programs write them.
_PLAIN = {
    mark: re.compile(rf"(?:-?(?:0|[1-9]\d{{0,14}})(?:[{mark}]\d+)?(?:[eE][-+]\d+)?\n)*+", re.ASCII)
    for mark in ".,"
}
# A mark in a place where it cannot be grouping thousands.
_DECIMAL = {m: re.compile(rf"[{m}](?:(?!\d{{3}}\n)|(?<=\d{{4}}.)|(?<=\b0.))") for m in ".,"}


class _Plan(NamedTuple):
    """How pandas is to parse the columns. Those without a dtype are to be numbers."""

    dtypes: dict[int, Any]
    decimal: str
    proven: bool
    whole: set[int]  # columns of integers, which floats may be too short to hold


def read_delimited(path: Path, reading: Reading) -> Contents:
    dialect, sample, complete = _read_sample(path, reading)
    head = find_header(sample, reading.header)
    sample = [row for row in sample if row.line > head.line]
    if not any(map(Row.filled, sample)) and (complete or not sample):
        raise InputError(f"The file has column names on line {head.line}, but no rows of data.")
    first_line = sample[0].line
    width = max([len(head.cells), *(len(row.cells) for row in sample)])
    plan = _plan(head, sample, width, complete, reading, dialect)

    def parse(width: int, plan: _Plan) -> tuple[Body, int]:
        # Given the path, pandas can use several cores.
        direct = not complete and first_line <= 2 and reading.encoding in (None, "utf-8")
        with open_text(path, reading.encoding) as stream:
            if direct and (count := count_separators(path, dialect, first_line)) is not None:
                return _parse(path, first_line - 1, first_line, width, plan, dialect), count
            deque(islice(stream, first_line - 1), 0)
            feed = StandardText(stream, dialect)
            return _parse(feed, 0, first_line, width, plan, dialect), feed.separators

    def check_all_rows() -> tuple[int, list[int]]:
        with open_text(path, reading.encoding) as stream:
            return _check_fields(head, (r for r in dialect.rows(stream) if r.line >= first_line))

    _, lines = _check_fields(head, sample)
    try:
        body, separators = parse(width, plan)
    except pd.errors.ParserError:
        width, lines = check_all_rows()
        plan.dtypes.update(dict.fromkeys(range(len(head.cells), width), "category"))
        try:
            body, separators = parse(width, plan)
        except pd.errors.ParserError as error:
            raise InputError(f"Line {lines[-1]} opens a quote that is never closed.") from error
    # Columns that belied their first rows are read again, as text.
    if others := [j for j in body if not _is_as_planned(body[j], j, plan)]:
        plan.dtypes.update(dict.fromkeys(others, str))
        body.clear()
        body, separators = parse(width, plan)
    if len(lines) < len(body[0]) and not _has_every_field(body, separators, dialect):
        _, lines = check_all_rows()
    if len(lines) == len(body[0]) and lines[-1] != body[0].index[-1]:  # line breaks in cells
        index = pd.Index(lines)
        for column in body.values():
            column.index = index
    proven = frozenset(plan.decimal if plan.proven else "")
    return read_body(head, body, reading, Notation(dialect.separator, proven))


def _read_sample(path: Path, reading: Reading) -> tuple[Dialect, list[Row], bool]:
    """The dialect, the first rows, and whether they are the whole file."""
    with open_text(path, reading.encoding) as stream:
        above = ["\n" for _ in islice(stream, max((reading.header or 0) - 1, 0))]
        lines = [*islice(stream, 20), *stream.readlines(50_000)]
        dialect = find_dialect(lines, reading.separator)
        rows: list[Row] = []
        cells = 0
        for row in dialect.rows(chain(above, lines, stream)):
            rows.append(row)
            cells += len(row.cells)
            count = len(rows) - len(above)
            if count > SAMPLE_ROWS or (count > 30 and cells > _SAMPLE_CELLS):
                return dialect, rows, False
    return dialect, rows, True


def _plan(
    head: Row, sample: list[Row], width: int, complete: bool, reading: Reading, dialect: Dialect
) -> _Plan:
    """Leave to pandas the columns whose spelling cannot matter, and take the others as text."""
    columns = zip_longest(*(row.cells for row in sample), [""] * width, fillvalue="")
    cells = [set(map(str.strip, column)) - MISSING_TEXT for column in columns]
    texts = ["\n".join([*column, ""]) for column in cells]
    names = dict(enumerate(head.cells))
    usable = [
        j
        for j, column in enumerate(cells)
        if column and names.get(j) not in reading.types and not numerals.merged_codes(column)
    ]
    plain = {m: [j for j in usable if _PLAIN[m].fullmatch(texts[j])] for m in ".,"}
    proven = reading.decimal or "".join(
        mark
        for mark in ".,"
        if any(
            _DECIMAL[mark].search(texts[j]) and not numerals.may_be_lists(cells[j], any_order=True)
            for j in plain[mark]
        )
    )
    decimal = proven if len(proven) == 1 else "."
    numbers = {j for j in plain[decimal] if proven == decimal or decimal not in texts[j]}
    repetitive = {j for j, column in enumerate(cells) if len(column) <= len(sample) / 2}
    # Further down, 01 may join 1, or 1.10 join 1.1.
    doubtful = {j for j in numbers & repetitive if numerals.may_be_codes(cells[j])}
    if not complete and len(doubtful) <= _MOST_CODED_COLUMNS:
        numbers -= doubtful
    dtypes = {
        j: "category" if len(cells[j]) <= _FEW and names.get(j) not in reading.types else str
        for j in range(width)
        if j not in numbers
    }
    whole = {j for j in numbers if decimal not in texts[j]}
    return _Plan(dtypes, decimal, proven == decimal, whole)


def _is_as_planned(column: pd.Series, position: int, plan: _Plan) -> bool:
    if position in plan.dtypes:
        return is_text(distinct_cells(column))
    if column.dtype.kind != "f":
        return column.dtype.kind == "i"
    values = column.to_numpy()
    if not plan.proven and np.any(np.floor(values) < values):
        return False
    return position not in plan.whole or not np.fmax.reduce(values) >= 2**53


def _parse(
    source: Path | StandardText,
    skip: int,
    first_line: int,
    width: int,
    plan: _Plan,
    dialect: Dialect,
) -> Body:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such columns are read again
        frame = pd.read_csv(
            source,
            sep=dialect.byte,
            skipinitialspace=dialect.skips_spaces,
            skiprows=skip,
            skip_blank_lines=False,
            names=range(width),
            index_col=False,
            dtype=plan.dtypes,
            decimal=plan.decimal,
            # With any thousands mark, pandas 3.1 does not merge the categories 01 and 1.
            thousands="\x1e" if "category" in plan.dtypes.values() else None,
            keep_default_na=False,
            na_values={j: MISSING_TEXT for j in range(width) if j not in plan.dtypes},
            compression=None,
        )
    frame.index = pd.RangeIndex(first_line, first_line + len(frame))
    body = dict(frame.items())
    for j in plan.dtypes:
        if distinct_cells(body[j]).dtype == bool:
            body[j] = body[j].cat.rename_categories(str)
    return body


def _has_every_field(body: Body, separators: int, dialect: Dialect) -> bool:
    """pandas pads a short row in silence, but the file's separators then do not add up."""
    rows, gaps = len(body[0]), len(body) - 1
    if separators == rows * gaps and not dialect.aligned:
        last = body[gaps]
        if not (distinct_cells(last).eq("") if is_text(last) else last.isna()).any():
            return True
    for column in filter(is_text, body.values()):
        cells = distinct_cells(column)
        if cells.str.contains(dialect.byte, regex=False).any():
            within = cells.str.count(re.escape(dialect.byte)).to_numpy()
            separators -= (
                within[column.array.codes] if column.dtype == "category" else within
            ).sum()
    expected = (rows * gaps, (rows - len(rows_equal_to(body, {}))) * gaps)
    return separators in expected and not dialect.aligned


def _check_fields(head: Row, rows: Iterable[Row]) -> tuple[int, list[int]]:
    """Refuse a row whose length may hide a shifted value. Gives the most fields, and the lines."""
    width = most = len(head.cells)
    needed = max(j for j, name in enumerate(head.cells) if name) + 1
    lines, note = [], None
    for row in rows:
        lines.append(row.line)
        most = max(most, len(row.cells))
        if (len(row.cells) == width and note is None) or not row.filled():
            continue
        if row.is_note() and width > 2:  # allowed, if no data follow
            note = note or (row if len(row.cells) < needed else None)
        elif note or len(row.cells) < needed or max(row.filled()) >= width:
            line, cells = note or row
            names = f"the header on line {head.line} has" if head.line else "most lines have"
            raise InputError(
                f"Line {line} has {len(cells)} fields, but {names} {width}. Correct the line, put "
                "quotes around values that hold the separator, or set header or separator."
            )
    return most, lines

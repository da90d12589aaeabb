"""The user's options for reading a file, checked once."""

import codecs
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pyrbridge.errors import InputError, listing
from pyrbridge.options import check_choice, check_count

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
ColumnType = Literal["number", "date", "factor", "text"]
Marks = str | float | Iterable[str | float]

MISSING_TEXT = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "<NA>"})
# Among numbers, dates or truth values, these can mean nothing else.
MISSING_VALUE = re.compile("(?i:|n/?a|nan|null|<na>|[-.?\u2013\u2014]|#[a-z/0]+[!?]?)")


class ColumnError(InputError):
    """One column cannot be read. The file is still of use to a model that leaves it out."""


@dataclass
class Reading:
    """The keywords of `read_table`. In `missing`, the key None stands for all other columns."""

    sheet: str | None = None
    table: str | None = None
    header: int | None = None
    separator: str | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    encoding: str | None = None
    missing: Any = None
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    strict: bool = True  # whether `missing` and `types` may name only columns that the file has

    def __post_init__(self) -> None:
        if self.header is not None:
            self.header = check_count("header", self.header, least=0)
        if self.decimal is not None:
            self.decimal = check_choice("decimal", self.decimal, DecimalMark)
        if self.dates is not None:
            self.dates = check_choice("dates", self.dates, DateOrder)
        if self.separator is not None:
            self.separator = _check_separator(self.separator)
        if self.encoding is not None:
            self.encoding = _check_encoding(self.encoding)
        if not isinstance(self.types, Mapping):
            raise InputError("types must map columns to their types, as in {'site': 'factor'}.")
        self.types = {
            name: check_choice(f"types[{name!r}]", kind, ColumnType)
            for name, kind in self.types.items()
        }
        by_column = self.missing if isinstance(self.missing, Mapping) else {None: self.missing}
        self.missing = {k: _as_text(marks) for k, marks in by_column.items() if marks is not None}

    def marks(self, column: str) -> frozenset[str] | None:
        """The missing marks that the user named for `column`, if any."""
        return self.missing.get(column, self.missing.get(None))

    def check_columns(self, names: Sequence[str]) -> None:
        if not self.strict:
            return
        for option, given in {"types": self.types, "missing": self.missing}.items():
            if absent := [name for name in given if name is not None and name not in names]:
                raise InputError(
                    f"{option} names {listing(absent)}, but the columns are {listing(names)}."
                )


def _as_text(marks: Marks) -> frozenset[str]:
    several = [marks] if isinstance(marks, str) or not isinstance(marks, Iterable) else marks
    return frozenset({"", *(str(mark).strip() for mark in several)})


def _check_separator(separator: Any) -> str:
    separator = "\t" if separator in ("\\t", "tab") else separator
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"separator={separator!r} must be one character, such as ';'.")
    return separator


def _check_encoding(encoding: Any) -> str:
    """The encoding's standard name."""
    try:
        "".encode(encoding)
    except (LookupError, TypeError):
        raise InputError(f"encoding={encoding!r} is not known. Try cp1252 or utf-16.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")

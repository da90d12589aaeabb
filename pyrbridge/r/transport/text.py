"""Long text in forms that cross the pipe without a Python string for each element."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class CodedText(Sequence[Any]):
    """Text with repeats. `codes` are positions in `distinct`, counted from 1."""

    codes: np.ndarray
    distinct: list[str | None]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, position: Any) -> Any:
        return self.distinct[self.codes[position] - 1]

    def __iter__(self) -> Iterator[Any]:
        return iter(as_objects(self))


@dataclass(frozen=True, eq=False)
class Numerals(Sequence[Any]):
    """Names that R made from whole numbers. `is_range` if those were a range such as 2:5."""

    numbers: np.ndarray
    is_range: bool = False

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, position: Any) -> Any:
        return _spell(self.numbers[position])

    def __iter__(self) -> Iterator[Any]:
        return map(_spell, self.numbers.tolist())


def _spell(number: int) -> str | None:
    return None if number == -(2**31) else str(number)


def as_objects(items: Any) -> np.ndarray:
    """Any sequence as a flat array of objects."""
    if isinstance(items, CodedText):
        return as_objects([None, *items.distinct])[items.codes]
    return np.fromiter(items, object, len(items))

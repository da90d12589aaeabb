"""A command's table. Only the columns that its model uses have to be readable."""

import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from pyrbridge.cli.flags import READING
from pyrbridge.design.formula.terms import expand, names_in
from pyrbridge.errors import InputError, warn
from pyrbridge.files.reading import Reading
from pyrbridge.files.tables import read_contents


def read_for_model(
    path: str | Path,
    options: dict[str, Any],
    formula: str,
    others: Collection[str],
    strict: bool = True,
) -> pd.DataFrame:
    """The file's table, for `formula` and the `others` that give weights or groups."""
    reading = Reading(**options, strict=strict)
    try:
        with warnings.catch_warnings(record=True) as caught:
            frame, faults = read_contents(path, reading)
        for name, fault in faults.items():
            if name in others or name in _columns_in(formula, frame, others):
                raise fault
    except InputError as error:
        raise InputError(_with_flags(error)) from error
    for warning in caught:
        warn(_with_flags(warning.message), warning.category)
    # Text that the user declares is not refused as numbers stored as text.
    declared = [name for name, kind in reading.types.items() if kind == "text" and name in frame]
    return frame.astype(dict.fromkeys(declared, "category")) if declared else frame


def _columns_in(formula: str, frame: pd.DataFrame, others: Collection[str]) -> set[str]:
    model = expand(formula, map(str, frame.columns), others)
    nodes = [model.response, *model.offsets, *(model.variables[i] for t in model.terms for i in t)]
    return {name for node in filter(None, nodes) for name in names_in(node)}


def _with_flags(message: object) -> str:
    """Spell the options that a message advises, as in "Set decimal", as flags."""
    return re.sub(rf"\b([Ss]et|or) ({'|'.join(READING)})\b", r"\1 --\2", str(message))

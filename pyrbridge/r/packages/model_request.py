"""What `glm` and `mfp` share: a formula that R reads itself, on data under safe names.

mfp matches names as patterns and pastes them into code, and R puts backticks in labels. So R
sees column j as v<j>_, with j padded so that no name begins another, and labels are mapped back.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.design.missing_notes import counts_by_column
from pyrbridge.errors import DataWarning, InputError, RWarning, listing, warn
from pyrbridge.r.transport.bridge import evaluate, run_script
from pyrbridge.r.transport.from_r import to_python
from pyrbridge.r.transport.to_r import from_arrow, to_r
from pyrbridge.r.transport.values import RDict
from pyrbridge.r.transport.wire import Node

_FAMILY = re.compile(
    r"""\s*([\w.]+)\s*(?:\(\s*(?:(?:link\s*=\s*)?["']?([\w/^]+)["']?)?\s*\))?\s*"""
)
_PLAIN_NAME = re.compile(r"[^\W\d_][\w.]*")
_RESERVED = re.compile(
    "if|else|repeat|while|function|for|in|next|break|TRUE|FALSE|NULL|Inf|NaN|NA(_[a-z]+_)?"
)


def family_of(family: Any, link: str | None, choices: tuple[str, ...]) -> dict[str, Any]:
    """Read "binomial" or "binomial(link='probit')", in any case."""
    found = _FAMILY.fullmatch(family) if isinstance(family, str) else None
    for name in choices:
        if found and found[1].lower() == name.lower():
            return {"name": name, "link": link or found[2]}
    raise InputError(f"family={family!r} is not known. Use one of {listing(choices, 20)}.")


class ModelRequest:
    """`data` and `formula` as R will see them. `rows` are the positions that `subset` keeps."""

    def __init__(self, formula: str, data: Any, subset: Any = None) -> None:
        if not isinstance(formula, str):
            raise InputError(f"The formula must be text such as 'y ~ x', not {formula!r}.")
        self._data = _as_frame(data, "data")
        self._names = list(self._data.columns)
        self._safe = self._safe_names()
        self._formula = formula
        used = run_script("models", "check_formula", **self._formula_arguments())
        if "problem" in used:
            raise InputError(f"The formula {formula!r} {used['problem'][0]}")
        self._used = [self._names[j - 1] for j in used["columns"]]
        self._predictors = [self._names[j - 1] for j in used["predictors"]]
        self.rows = np.arange(len(self._data))
        if isinstance(subset, str) and subset not in self._names:
            self.rows = self._rows_where(subset)
        elif subset is not None:
            keep = self.per_row("subset", subset)
            if not pd.api.types.is_bool_dtype(keep):
                raise InputError("subset must be True or False for each row.")
            self.rows = np.flatnonzero(keep.fillna(False).to_numpy(bool))

    def per_row(self, option: str, value: Any) -> Any:
        """An option that is a column's name or has a value for each row."""
        if value is None:
            return None
        if isinstance(value, str):
            if value not in self._names:
                raise InputError(f"{option}={value!r} is not a column of the data.")
            value = self._data[value]
        if isinstance(value, pd.Series) and not value.index.equals(self._data.index):
            raise InputError(f"{option} and the data have different indexes. Align them first.")
        if np.shape(value) != (len(self._data),):
            raise InputError(f"{option} needs one value for each of the {len(self._data)} rows.")
        return pd.Series(value).iloc[self.rows].reset_index(drop=True)

    def safe_names(self, option: str, names: Any) -> list[str]:
        """R's names for one column or several."""
        names = [names] if isinstance(names, str) else list(names)
        if unknown := [name for name in names if name not in self._names]:
            raise InputError(f"{option} names {listing(unknown)}, which the data does not have.")
        return [self._safe[self._names.index(name)] for name in names]

    def fit(self, function: str, newdata: Any, options: dict[str, Any]) -> RDict:
        """Run `function` of models.R, and put the user's names and index back on its result."""
        frame = self._data.iloc[self.rows]
        request = {
            **self._formula_arguments(),
            "data": self._for_r(frame, self._used),
            "newdata": None,
            "options": {name: value for name, value in options.items() if value is not None},
        }
        if newdata is not None:
            newdata = _as_frame(newdata, "newdata")
            if absent := [name for name in self._predictors if name not in newdata]:
                raise InputError(f"newdata lacks {listing(absent)}. Add it.")
            request["newdata"] = self._for_r(newdata, self._predictors)
        reply = to_python(evaluate("models", function, request))
        if "problem" in reply:
            problem = self._label(reply["problem"])
            raise InputError(f"R cannot fit {self._formula!r}: {problem}")
        for message in reply["warnings"]:
            warn(self._label(message), RWarning)
        fit = RDict(reply["scalars"])
        fit |= {name: self._relabel(value) for name, value in reply["labelled"].items()}
        kept = np.atleast_1d(reply["rows"]) - 1
        for name, values in reply["per_row"].items():
            fit[name] = pd.Series(np.atleast_1d(values), frame.index[kept], name=name)
        if newdata is not None:
            predicted = np.atleast_1d(reply["predicted"])
            fit["predicted"] = pd.Series(predicted, newdata.index, name="predicted")
        fit["formula"] = self._label(reply["formula"], is_code=True)
        fit["rows.dropped"] = dropped = len(frame) - len(kept)
        if dropped:
            gaps = {name: n for name, n in frame[self._used].isna().sum().items() if n}
            where = f" in {counts_by_column(gaps)}" if gaps else ""
            warn(f"Dropped {dropped} of {len(frame)} rows for missing values{where}.", DataWarning)
        return fit

    def _rows_where(self, subset: str) -> np.ndarray:
        arguments = self._formula_arguments() | {"formula": f"({subset}) ~ 1"}
        found = run_script("models", "check_formula", **arguments)
        if "problem" not in found:
            names = [self._names[j - 1] for j in found["columns"]]
            data = self._data[names].set_axis(self.safe_names("", names), axis=1)
            found = run_script("models", "subset_rows", **arguments, data=data)
        if "problem" in found:
            raise InputError(f"subset={subset!r} {self._label(found['problem'][0])}")
        return np.asarray(found["rows"])

    def _label(self, text: str, *, is_code: bool = False) -> str:
        """The user's names in R's text. Outside code, they get backticks only inside a call."""
        names = dict(zip(self._safe, self._names, strict=True))

        def spell(found: re.Match[str]) -> str:
            name, before = names.get(found[0], found[0]), text[: found.start()]
            return _quoted(name) if is_code or before.count("(") > before.count(")") else name

        return re.sub(self._pattern, spell, text)

    def _relabel(self, value: Any) -> Any:
        if not isinstance(value, pd.Series | pd.DataFrame):
            return pd.Series(value, dtype=float)
        value = value.rename(index=lambda text: self._label(str(text)))
        if isinstance(value, pd.Series):
            return value.astype(float)
        value = value.rename(columns=lambda text: self._label(str(text)))
        return value.astype(dict.fromkeys(value.select_dtypes("Float64"), float))

    def _safe_names(self) -> list[str]:
        """Names whose stem is in no level of any factor, since R appends levels to them."""
        text = self._data.select_dtypes(exclude=["number", "bool"])
        levels = "\n".join(str(level) for name in text for level in text[name].unique())
        stem, width = "v", len(str(len(self._names)))
        while re.search(rf"{stem}\d{{{width}}}_", levels):
            stem += "v"
        self._pattern = rf"{stem}\d{{{width}}}_"
        return [f"{stem}{j:0{width}}_" for j in range(len(self._names))]

    def _formula_arguments(self) -> dict[str, Any]:
        return {"formula": self._formula, "names": self._names, "safe": self._safe}

    def _for_r(self, frame: pd.DataFrame, names: list[str]) -> Node:
        numbers = frame[names].select_dtypes("floating")
        if infinite := [name for name in numbers if np.isinf(numbers[name]).any()]:
            raise InputError(f"{listing(infinite)} has infinite values. Replace or drop them.")
        # Converted under their own names, by which columns from R keep their contrasts and units.
        node = to_r(frame[names].reset_index(drop=True))
        node.attributes["names"] = Node("character", self.safe_names("", names))
        return node


def _as_frame(data: Any, option: str) -> pd.DataFrame:
    if hasattr(data, "to_pandas"):
        data = from_arrow(data)
    if not isinstance(data, pd.DataFrame | dict):
        raise InputError(f"{option} must be a data frame, not a {type(data).__name__}.")
    frame = (data if isinstance(data, pd.DataFrame) else pd.DataFrame(data)).rename(columns=str)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"{option} has more than one column {listing(repeated)}. Rename them.")
    return frame


def _quoted(name: str) -> str:
    if _PLAIN_NAME.fullmatch(name) and not _RESERVED.fullmatch(name):
        return name
    return "`{}`".format(name.replace("\\", "\\\\").replace("`", "\\`"))

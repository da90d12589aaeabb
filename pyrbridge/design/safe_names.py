"""A design as R receives it. None of the user's names or levels is part of any R code."""

from typing import Any

import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.design.coding import Coding


def r_model(coding: Coding, values: Floats) -> dict[str, Any]:
    """Variables are v1, v2, ... and the columns of a matrix v3_1, v3_2, ...

    R's model matrix of these differs from `design.matrix` by a constant in each column.
    """
    structure = coding.structure
    centre_of = {
        column.pieces[0][0]: centre
        for column, centre in zip(structure.candidates, coding.centres, strict=True)
        if len(column.pieces) == 1
    }
    columns: dict[str, Any] = {}
    matrices = {}
    for v, variable in enumerate(structure.variables):
        names = [f"v{v + 1}"]
        if len(variable.parts) > 1:
            names = matrices[f"v{v + 1}"] = [
                f"v{v + 1}_{i + 1}" for i in range(len(variable.parts))
            ]
        for position, name in enumerate(names, structure.starts[v]):
            data = values[:, position]
            if variable.is_factor:
                columns[name] = variable.categorical(data)
            else:
                origin = variable.shift if v in structure.interacting else centre_of[position]
                columns[name] = data - origin
    return {
        "frame": pd.DataFrame(columns, index=pd.RangeIndex(len(values))),
        "matrices": matrices,
        "terms": [[f"v{v + 1}" for v in term] for term in structure.members],
    }

"""Designs made from another design."""

from dataclasses import replace

import numpy as np

from pyrbridge.arrays import Floats, Ints
from pyrbridge.design.coding import make_unique, starts_of
from pyrbridge.design.design import Design
from pyrbridge.design.settle import settle


def with_shadows(design: Design, block: Ints, order: Ints) -> tuple[Design, list[str]]:
    """Add the `block` of terms again, on the rows in `order`. Return the shadows' labels too."""
    used = sorted({v for t in block for v in design.members[t]})
    copy_of = {v: len(design.predictors) + i for i, v in enumerate(used)}
    wanted = [f"noise({design.terms[t]})" for t in block]
    labels = make_unique([*design.terms, *wanted])[len(design.terms) :]
    copies = [replace(design.predictors[v], name=f"noise({design.variables[v]})") for v in used]
    members = [*design.members, *(tuple(copy_of[v] for v in design.members[t]) for t in block)]
    by_degree = sorted(range(len(members)), key=lambda t: len(members[t]))
    terms = tuple([*design.terms, *labels][t] for t in by_degree)
    starts = starts_of(design.predictors)
    columns = [j for v in used for j in range(starts[v], starts[v + 1])]
    wider = replace(
        design,
        terms=terms,
        all_terms=terms,
        aliased={},
        members=tuple(members[t] for t in by_degree),
        predictors=(*design.predictors, *copies),
        values=np.concatenate([design.values.T, design.values.T[columns][:, order]]).T,
        settled=False,
    )
    return settle(wider), list(labels)


def with_numeric_response(design: Design, y: Floats) -> Design:
    """The same terms and rows with the Gaussian response `y`, and no offset."""
    return replace(design, family="gaussian", y=y, offset=None, offsets=(), outcome=None)

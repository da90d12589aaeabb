"""What the verbs that are built on the replicate loop share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pyrbridge.design.design import Design
from pyrbridge.errors import InputError
from pyrbridge.families import find_family
from pyrbridge.frequentist.engines.engine import engine_name
from pyrbridge.frequentist.plans import Terms, term_mask
from pyrbridge.frequentist.replicate_loop import Rules
from pyrbridge.options import Engine


def counting_by_selection(
    design: Design,
    link: str | None,
    keep: Terms | None,
    engine: Engine | None,
    control: Mapping[str, Any] | None,
) -> Rules:
    """The rules under which a term counts whenever it is selected."""
    kept = held_terms(design, keep)
    if len(kept) == len(design.terms):
        raise InputError("No term is left to choose. Give a predictor that varies and is not kept.")
    link = find_family(design.family, link).link.name
    return Rules(engine_name(engine), link, tuple(kept), None, "auto", dict(control or {}) or None)


def held_terms(design: Design, names: Terms | None) -> list[str]:
    """The named terms and their margins, in the design's order."""
    return [design.terms[t] for t in np.flatnonzero(term_mask(design, names, "keep"))]


def too_wide_to_start_full(design: Design, training_rows: int) -> bool:
    """A search that starts from a nearly saturated model keeps much of its noise."""
    return 2 * (design.matrix.shape[1] + design.intercept) > training_rows

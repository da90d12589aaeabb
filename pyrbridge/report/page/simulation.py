"""The page of `simulate`."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from pyrbridge.report.page.outline import Outline, single
from pyrbridge.report.wording import method_name

if TYPE_CHECKING:
    from pyrbridge.studies.simulate.result import SimulationResult


def simulation(result: SimulationResult) -> Outline:
    means = result.table.groupby("method", sort=False)[["power", "fdr"]].mean()
    rates = []
    for method, (power, fdr) in means.dropna(how="all").iterrows():
        found = "" if math.isnan(power) else f" finds {power:.0%} of the true terms, and"
        rates.append(f"{method_name(method)}{found or ':'} {fdr:.0%} of its choices are false.")
    count = len(result.scenarios)
    lead = [f"On average over {count} scenarios:" if count > 1 else "On average:", *rates]
    with_pips = result.pips.shape[1] - 1
    outline = single(
        result,
        "How well do the methods find known terms?",
        "Data sets are drawn from a model whose true terms are known, and every method is run on "
        "each of them.",
        ["rates", "measure", *["calibration", "pips"][:with_pips]],
        caveats=[
            "The rates hold for these scenarios. Other signals and correlations can reorder them."
        ],
    )
    return replace(outline, findings=lead)

"""Do the native engine and BMS give the same posterior?"""

import numpy as np

from pyrbridge.bayesian.result import BayesianPipResult
from pyrbridge.studies.crosscheck.findings import Findings, first_wrong_figure, side_by_side

ENUMERATED = 1e-6

# The errors are themselves estimates, and many terms are compared at once.
STANDARD_ERRORS = 5.0
# A term that the chains seldom moved has too small an estimated error, or none. So every term is
# also allowed the largest error of the run, and at least this.
UNSEEN = 0.002


def check_posteriors(native: BayesianPipResult, r: BayesianPipResult) -> Findings:
    terms, remarks = r.pip.index, []
    if native.draws or r.draws:
        allowed = STANDARD_ERRORS * np.hypot(native.se, r.se) + max(UNSEEN, *r.se, *native.se)
        tables = [side_by_side("pip", terms, native.pip, r.pip, allowed)]
        remarks.append(
            f"Sampling was used, so PIPs may differ by {STANDARD_ERRORS:g} Monte Carlo errors. "
            f"R's chains have an R-hat of at most {r.r_hat.max():.3f}."
        )
    else:
        ours, theirs = native.table, r.table
        scale = ENUMERATED * np.hypot(theirs["post_mean"], theirs["post_sd"])
        tolerances = {"pip": ENUMERATED, "post_mean": scale, "post_sd": scale}
        tables = [side_by_side(k, terms, ours[k], theirs[k], t) for k, t in tolerances.items()]
        sizes = native.size_distribution, r.size_distribution
        tables.append(
            side_by_side("probability of size", map(str, sizes[1].index), *sizes, ENUMERATED)
        )
    converged = not r.fit_caveats() if r.draws else None
    return Findings(tables, first_wrong_figure(tables, r_converged=converged), remarks)

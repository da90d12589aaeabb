"""The test scores of the chosen sets, beside those of all terms and of none."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pyrbridge.frequentist.evaluation_result import Scored
from pyrbridge.frequentist.imputed_scoring import with_imputation
from pyrbridge.frequentist.procedures import Candidates, Procedure
from pyrbridge.frequentist.scoring_loop import TOO_LARGE, Regression, Scoring, has_room
from pyrbridge.running.execution import Executor


def score_sets(
    candidates: Candidates,
    fixed: Mapping[str, Sequence[str]],
    procedures: Sequence[Procedure],
    executor: Executor,
) -> pd.DataFrame:
    """A row for each set and split. `fixed` sets are the same in every split."""
    design, family, splits = candidates.design, candidates.problem.family, candidates.splits
    models = {terms: design.with_terms(terms) for terms in map(tuple, fixed.values())}
    fitted = [terms for terms in models if has_room(models[terms], candidates.training_rows)]
    regressions = [Regression.of(models[terms], family, "native") for terms in fitted]
    scoring = Scoring(splits, "native", regressions, [(p, candidates) for p in procedures])
    scoring = with_imputation(scoring, candidates.seed, None)
    scored: Scored = scoring.run(executor, lambda scored: scored)
    tests = {name: s for s, name in enumerate(family.scores) if name.startswith("test_")}

    def rows_of(name: str, model: int | None, terms: Sequence[object]) -> pd.DataFrame:
        table = pd.DataFrame({"set": name, "replicate": range(len(splits)), "terms": terms})
        if model is None:
            return table.assign(**dict.fromkeys(tests, np.nan), failure=TOO_LARGE, unscored_rows=0)
        failures = scored.failures[:, model]
        values = np.where(failures[:, None] == "", scored.values[:, model], np.nan)
        return table.assign(
            **{score: values[:, s] for score, s in tests.items()},
            failure=failures.tolist(),
            unscored_rows=scored.unscored[:, model],
        )

    places = {terms: model for model, terms in enumerate(fitted)}
    parts = [rows_of(k, places.get(tuple(v)), [tuple(v)] * len(splits)) for k, v in fixed.items()]
    for model, procedure in enumerate(procedures, len(fitted)):
        parts.append(rows_of(procedure.names[0], model, list(scored.terms[:, model])))
    return pd.concat(parts, ignore_index=True)

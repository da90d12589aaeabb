"""The test scores of sets of terms, each fitted as a regression."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pyrbridge.design.design import Design
from pyrbridge.errors import FitError, InputError
from pyrbridge.frequentist.evaluate import evaluate


def score_sets(
    design: Design, link: str | None, sets: Mapping[str, Any], splits: Any, **options: Any
) -> pd.DataFrame:
    """A row for each set and split. In place of a set there may be the reason why there is none."""
    known: dict[Any, pd.DataFrame] = {}
    parts = []
    for name, chosen in sets.items():
        terms = None if isinstance(chosen, str) else tuple(chosen)
        if terms is None:
            part = pd.DataFrame({"replicate": range(len(splits)), "failure": chosen})
        elif (part := known.get(terms)) is None:
            part = known[terms] = _model_scores(design.with_terms(terms), link, splits, options)
        parts.append(part.assign(set=name, terms=[terms] * len(splits)))
    scores = pd.concat(parts, ignore_index=True)
    return scores[["set", "replicate", "terms", *scores.filter(like="test_"), "failure"]]


def _model_scores(model: Design, link: str | None, splits: Any, options: Any) -> pd.DataFrame:
    table = pd.DataFrame({"replicate": range(len(splits))})
    try:
        result = evaluate({"set": model}, link=link, splits=splits, **options)
    except InputError:
        return table.assign(failure="its model is too large for the training rows")
    except FitError as error:
        return table.assign(failure=str(error))
    scores = result.scores.filter(like="test_").mask(result.scores["failed"], axis=0)
    return table.join(scores).assign(failure=result.scored.failures[:, 0].tolist())

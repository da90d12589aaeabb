"""Format 1 to 2: the records of `pyrbridge.design`."""

from collections.abc import Callable

from pyrbridge.storage.codec import Record


def _split_design(design: Record) -> None:
    """One flat record becomes a recipe, with its coding and term structure, and the data."""
    fields = design.fields
    structure = design.extract(
        "design.term_structure", "terms", "members", "predictors", "intercept"
    )
    structure.rename(terms="labels", predictors="variables")

    coding = design.extract(
        "design.coding", "pool_centres", "column_aliased", "all_terms", "aliased", "aliasing"
    )
    coding.rename(pool_centres="centres")
    whole = fields.pop("whole_terms")  # a design without rows, which has had this step already
    unsplit = whole and whole.fields["recipe"].fields["coding"].fields["structure"]
    coding.fields |= {"structure": structure, "unsplit": unsplit}

    response = design.extract("design.response", "response", "family", "outcome", "event")
    response.rename(response="name", outcome="variable")
    recipe = design.extract("design.recipe", "formula", "offsets", "array_width")
    recipe.fields |= {"response": response, "coding": coding}

    data = design.extract(
        "design.predictor_data", "values", "offset", "rows", "rows_given", "missing", "weightless"
    )
    data.fields |= {"missing_together": {}, "incomplete": None}
    observed = design.extract("design.response_data", "y", "trials", "weights")
    design.fields = {"recipe": recipe, "data": data}
    if observed.fields["y"] is None:
        design.tag = "design.coded_rows"
    else:
        design.fields |= {"observed": observed, "has_own_coding": fields["settled"]}


STEPS: dict[str, Callable[[Record], None]] = {"design": _split_design}

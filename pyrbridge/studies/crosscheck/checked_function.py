"""What `crosscheck` knows of a function that it can check."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pyrbridge.design.design import Design
from pyrbridge.studies.crosscheck.findings import (
    BothEngines,
    Findings,
)
from pyrbridge.studies.crosscheck.script_export import Script


@dataclass(frozen=True)
class CheckedFunction:
    """A public function with two engines, and how to compare them."""

    function: Callable[..., Any]
    check: Callable[[BothEngines[Any]], Findings]
    script: Callable[[BothEngines[Any], pd.DataFrame], Script]  # also given the compared numbers
    # Replicates are compared one by one, so a few are as telling as the many that an estimate
    # needs, and R is slow.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # The designs that the check needs and the result lacks, from the arguments and R's result.
    designs: Callable[[Mapping[str, Any], Any], dict[str, Design]] = lambda given, result: {}

"""The result of the validation suites: published claims, our figures, and the verdicts."""

import html
import math
import textwrap
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd

from pyrbridge.results import Result, Table
from pyrbridge.storage.codec import Storable

Verdict = Literal["agrees", "disagrees", "known difference", "reported", "not run"]


_WIDEST = (20, 52, 22, 22, 14, 20)


@dataclass(frozen=True)
class Claim(Storable, tag="validation.claim"):
    """One row of a validation report. "reported" shows a figure that no sound rule can judge."""

    source: str
    claim: str
    published: float | str
    ours: float | str
    tolerance: float | str
    verdict: Verdict
    note: str = ""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ValidationResult(Result, tag="validation.result"):
    """The claims of each suite that was asked for."""

    claims: dict[str, tuple[Claim, ...]]

    @property
    def table(self) -> pd.DataFrame:
        """A row per claim."""
        rows = [{"suite": s, **asdict(c)} for s, claims in self.claims.items() for c in claims]
        return pd.DataFrame(rows)

    @property
    def agrees(self) -> bool:
        """Whether something was checked and nothing disagrees."""
        verdicts = set(self.table["verdict"])
        return "agrees" in verdicts and "disagrees" not in verdicts

    def headline(self) -> str:
        counts = Counter(self.table["verdict"])
        return "Published claims: " + ", ".join(f"{v}: {n}" for v, n in counts.items())

    def captioned_tables(self) -> list[Table]:
        return [
            Table(suite, suite, pd.DataFrame(map(asdict, claims)), _verdict_counts(claims))
            for suite, claims in self.claims.items()
        ]

    def __repr__(self) -> str:
        suites = (f"{name}\n\n{_as_text(claims)}" for name, claims in self.claims.items())
        return "\n\n".join([*suites, f"{self.headline()} (seed {self.provenance.seed})"])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def _verdict_counts(claims: tuple[Claim, ...]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    found = [f"{verdict}: {counts[verdict]:,}" for verdict in get_args(Verdict) if counts[verdict]]
    return ", ".join(found).capitalize() + "."


def shown(claim: Claim) -> list[str]:
    """The published figure, ours and the tolerance, with the digits that the last calls for."""
    tolerance, digits = claim.tolerance, 4
    if isinstance(tolerance, float) and tolerance > 0:
        digits, tolerance = max(digits, 1 - math.floor(math.log10(tolerance))), f"{tolerance:.2g}"
    figures = (claim.published, claim.ours)
    texts = (
        f if isinstance(f, str) else np.format_float_positional(f, digits, trim="-")
        for f in figures
    )
    return [*texts, str(tolerance)]


def _as_text(claims: tuple[Claim, ...]) -> str:
    rows = [["source", "claim", "published", "ours", "tolerance", "verdict"]]
    rows += [[claim.source, claim.claim, *shown(claim), claim.verdict] for claim in claims]
    # A few long cells, such as lists of terms, must not widen every row.
    widths = [
        max(len(c) for c in column if len(c) <= most)
        for column, most in zip(zip(*rows, strict=True), _WIDEST, strict=True)
    ]
    lines = []
    for row, note in zip(rows, ["", *(claim.note for claim in claims)], strict=True):
        lines.append("  ".join(map(str.ljust, row, widths)).rstrip())
        lines += textwrap.wrap(note, 100, initial_indent="    ", subsequent_indent="    ")
    return "\n".join(lines)

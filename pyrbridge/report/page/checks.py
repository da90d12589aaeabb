"""The pages of `crosscheck` and of the validation suites."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from pyrbridge.report.page.outline import Outline, PageTable, Plot, Section, single
from pyrbridge.report.plots.checks import measured_claims
from pyrbridge.report.wording import capitalised, in_words
from pyrbridge.studies.claims import ValidationResult, shown

if TYPE_CHECKING:
    from pyrbridge.studies.crosscheck.crosscheck import CrosscheckResult

_PAPER = "From Ly and Fokoué (2016), whose figures and tables the headings name."


_SLIDES = "From Carvalho, Hahn and McCulloch's slides on variable selection in nonlinear models."


_SOURCES = dict.fromkeys(["bodyfat", "spambase"], _PAPER)
_SOURCES |= dict.fromkeys(["cars", "friedman", "hockey"], _SLIDES)


def crosscheck(result: CrosscheckResult) -> Outline:
    within = f"{result.table['agrees'].sum():,} of {len(result.table):,}"
    verdict = "agrees" if result.agrees else "disagrees"
    figures = result.table.sort_values("agrees", kind="stable").reset_index(drop=True)
    reading = "Each figure from both engines, with any that disagree first."
    outline = single(
        result,
        f"Does R say the same? A crosscheck of {result.verb}",
        "The same call was run natively and in R, on the same rows and splits. Exact methods "
        "must agree to rounding error, and samplers to within their Monte Carlo error.",
        ["agreement", "engines"],
        caveats=[
            "Agreement shows that both engines compute the same thing, not that it suits the data."
        ],
        lead=[f"The native engine {verdict} with R. Figures within tolerance: {within}."],
    )
    # The last table has every number. The page shows it grouped, and sorted by its verdict.
    (section,) = outline.sections
    blocks = [*section.blocks[:-1], PageTable("Figures", figures, reading, group="quantity")]
    return replace(
        outline,
        sections=[replace(section, blocks=blocks)],
        parts={"Native": result.native, "R": result.r},
    )


def _validation_findings(result: ValidationResult) -> list[str]:
    table = result.table
    wrong, agreeing = table[table["verdict"] == "disagrees"], (table["verdict"] == "agrees").sum()
    if len(wrong):
        named = wrong["suite"] + ", " + wrong["source"] + ", " + wrong["claim"]
        findings = [f"Claims that disagree: {len(wrong):,}. Claims that agree: {agreeing:,}."]
        findings += [f"Disagrees: {name}." for name in named[:8]]
    elif agreeing:
        findings = [f"No claim disagrees. Claims that agree: {agreeing:,}."]
    else:
        findings = ["No claim could be checked."]
    for verdict, words in (("known difference", "Known differences"), ("not run", "Not run")):
        if len(rows := table[table["verdict"] == verdict]):
            where = (f"{count} in {suite}" for suite, count in Counter(rows["suite"]).items())
            findings.append(f"{words}, each with its reason below: {in_words(where)}.")
    return findings


def validation(result: ValidationResult) -> Outline:
    plots = [Plot(result, "verdicts")]
    plots += [Plot(result, "differences")] if len(measured_claims(result)) else []
    about = (
        "Each published claim is computed anew. It agrees or disagrees under a rule fixed "
        "beforehand, or is a known difference with its evidence. It is only reported where no "
        "sound rule can judge it, and not run where its data or software is missing."
    )
    sections = [Section("Overview", about, [*plots])]
    captions = {table.key: table.caption for table in result.captioned_tables()}
    for suite, claims in result.claims.items():
        frame = pd.DataFrame(
            [(c.source, c.claim, *shown(c), c.verdict, c.note) for c in claims],
            columns=["source", "claim", "published", "ours", "tolerance", "verdict", "note"],
        )
        frame = frame.iloc[pd.factorize(frame["source"])[0].argsort(kind="stable")]
        table = PageTable(
            "Claims",
            frame.reset_index(drop=True),
            captions[suite],
            most_rows=None,
            group="source",
            remark="note",
        )
        sections.append(Section(capitalised(suite), _SOURCES.get(suite, ""), [table]))
    return Outline(
        "Do the published figures reproduce?",
        _validation_findings(result),
        sections,
        result.caveats(),
    )

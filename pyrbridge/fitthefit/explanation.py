"""The sentences in which a result explains its default choice."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit

from pyrbridge.fitthefit.evidence.weigh import Evidence

MEANINGS = {
    "inclusion": "Inclusion is the share of BART's posterior draws that split on the term.",
    "support": "Support is the probability that the response depends on it, given the others.",
}

_MOST_NAMED = 8
_CLOSE_CALL = np.log(3)  # in log odds


def named(terms: Sequence[str]) -> str:
    more = f" and {len(terms) - _MOST_NAMED:,} more" if len(terms) > _MOST_NAMED else ""
    return ", ".join(terms[:_MOST_NAMED]) + more


def what_is_left_out(left_out: list[str], share: float | None) -> str:
    """`share` of the fit's variance is lost with them, if that is known."""
    if not left_out:
        return "It leaves out no term."
    loss = "" if share is None else f", and with that {share:.1%} of the fit's variance"
    return f"It leaves out {named(left_out)}{loss}."


def close_calls(evidence: Evidence, terms: list[str]) -> list[str]:
    """Sentences on terms that could as well have gone the other way, or stood in for another."""
    notes, log_odds = [], evidence.log_odds
    close = [term for term in np.argsort(-log_odds) if abs(log_odds[term]) < _CLOSE_CALL]
    if close:
        listed = named([f"{terms[term]} ({expit(log_odds[term]):.2f})" for term in close])
        notes.append(f"Support is near a half for {listed}.")
    for term in evidence.chosen:
        if term in close and (other := evidence.stand_in[term]) >= 0:
            notes.append(f"The data can hardly tell {terms[term]} from {terms[other]}.")
    return notes


def idle_terms(evidence: Evidence, terms: list[str]) -> list[str]:
    if not evidence.idle:
        return []
    idle = named([terms[term] for term in evidence.idle])
    return [f"The response depends on {idle}, but this fit does not at the rows that matter."]


def _votes(inclusion: pd.DataFrame) -> pd.Series:
    """For each term (rows), how many chains (columns) include it in most of their draws."""
    return (inclusion > 0.5).sum(axis=1)


def doubts_of_chains(inclusion: pd.DataFrame, chosen: list[str]) -> list[str]:
    chains, votes = inclusion.shape[1], _votes(inclusion)
    doubted = [f"{term} ({votes[term]} of {chains})" for term in chosen if votes[term] < chains]
    if not doubted:
        return []
    return [f"BART's chains do not agree on the choice: not all include {named(doubted)}."]


def agreement_of_chains(inclusion: pd.DataFrame, chosen: list[str]) -> list[str]:
    chains, votes = inclusion.shape[1], _votes(inclusion)
    unanimous = list(votes.index[votes == chains])
    notes = []
    if chains > 1 and chosen and set(chosen) <= set(unanimous):
        notes.append(f"BART's {chains} chains agree: each includes every chosen term.")
    if extra := [term for term in unanimous if term not in chosen]:
        notes.append(f"Every chain also includes {named(extra)}, which the choice leaves out.")
    elif chains > 1 and not chosen:
        notes.append(f"BART's chains agree with that: no term is included by all {chains}.")
    return notes

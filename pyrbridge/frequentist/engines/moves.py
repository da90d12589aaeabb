"""The moves open to one step of a search."""

from typing import NamedTuple

from pyrbridge.arrays import Floats, Ints

# Moves closer than this in the criterion are tied, and the first wins, whatever rounding says.
TIE = 1e-9
# R ends a search after a move that raises the criterion by this much.
NO_GAIN = 1e-7


class Moves(NamedTuple):
    """Drops come first, then additions. A model fills in `change` and `df`."""

    term: Ints
    start: Ints  # move i drops or adds columns[start[i] : start[i + 1]]
    columns: Ints
    change: Floats  # in the criterion; infinite if the move was shown not to be the best
    df: Ints  # degrees of freedom lost or gained

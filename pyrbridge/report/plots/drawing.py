"""What every figure takes and gives, and the colours that they share."""

from collections.abc import Callable
from dataclasses import dataclass

from matplotlib.axes import Axes

WIDTH = 8.5  # inches
HEIGHT = 3.8
MOST_ROWS = 60  # a page's worth; `top=` changes it

# Okabe and Ito's palette, less its yellow. Series also differ in marker or dash.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, GREY = "#e69f00", "#56b4e9", "#6e6e6e"
_COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY)
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
_DASHES = ("-", "--", "-.", ":")
PALE = "#b8c4cc"  # for what is shown only as a backdrop

# Given the height that a figure would like, in inches, returns the axes to draw on.
Place = Callable[[float], Axes]


@dataclass(frozen=True)
class Drawing:
    ax: Axes
    title: str
    reading: str  # how to read it, for the page


def colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def marker(series: int) -> str:
    return _MARKERS[series % len(_MARKERS)]


def dash(series: int) -> str:
    return _DASHES[series % len(_DASHES)]


def height_for(rows: int, each: float = 0.28) -> float:
    """Rows get `each` inch, and less as they fill a page, down to a line of text."""
    return max(2.2, 0.9 + min(rows * each, max(6.0, rows * 0.16)))

"""The data sets of the published studies."""

from pyrbridge.datasets.bodyfat import bodyfat
from pyrbridge.datasets.cars import cars
from pyrbridge.datasets.friedman import friedman
from pyrbridge.datasets.hockey import hockey
from pyrbridge.datasets.spambase import spambase
from pyrbridge.files.tables import read_table

__all__ = ["bodyfat", "cars", "friedman", "hockey", "read_table", "spambase"]

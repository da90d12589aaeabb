"""Abrevaya and McCulloch's penalty calls, from the user's own copy."""

import pandas as pd

from pyrbridge.errors import InputError, listing
from pyrbridge.files.reading import Reading
from pyrbridge.files.tables import read_contents
from pyrbridge.storage.archive import PathLike

RESPONSE = "revcall"
SEASONS = tuple(f"X{year}" for year in range(1995, 2002))
PREDICTORS = (
    *("ppgoal", "home", "inrow2", "inrow3", "inrow4", "tworef"),
    *("timeingame", "dayofseason", "numpen", "timebetpens", "goaldiff"),
    *("gf1", "ga1", "pf1", "pa1", "gf2", "ga2", "pf2", "pa2"),
    *SEASONS,
)


def _season_dummies(season: pd.Series) -> pd.DataFrame:
    seasons = sorted(season.dropna().unique())
    if len(seasons) != len(SEASONS):
        raise InputError(f"'season' has {len(seasons)} values, and the study has {len(SEASONS)}.")
    dummies = {name: season == value for name, value in zip(SEASONS, seasons, strict=True)}
    return pd.DataFrame(dummies).astype(float).where(season.notna())


def hockey(path: PathLike) -> pd.DataFrame:
    """`revcall` and the 26 predictors of Carvalho, Hahn and McCulloch's slides, from a table.

    Seasons may be one column, `season`, or a dummy each, `X1995` (or `1995`) to `X2001`.
    """
    table, faults = read_contents(path, Reading())
    table = table.rename(columns={name[1:]: name for name in SEASONS})
    if "season" in table and SEASONS[0] not in table:
        table = table.join(_season_dummies(table["season"]))
    wanted = [RESPONSE, *PREDICTORS]
    if absent := [name for name in wanted if name not in table]:
        raise InputError(f"{path} has no column {listing(absent)}. Name them as the slides do.")
    for name in faults.keys() & wanted:
        raise faults[name]
    return table[wanted]

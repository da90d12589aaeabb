"""The one rule that picks an engine. It reads the problem's shape, and never a clock."""

from typing import NamedTuple

from pyrbridge.options import Engine, check_choice

# What BMS gets through in about five seconds, with the start of R.
_BMS_MODELS = 2**15
_BMS_COLUMNS = 30
_BMS_CELLS = 2_000_000


class BmsJob(NamedTuple):
    """The size of a job that BMS is able to do."""

    models: float  # to be enumerated or proposed
    rows: int
    columns: int

    @property
    def is_quick(self) -> bool:
        return (
            self.models <= _BMS_MODELS
            and self.columns <= _BMS_COLUMNS
            and self.rows * self.columns <= _BMS_CELLS
        )


def pick_engine(asked: Engine | None, bms_job: BmsJob | None = None) -> Engine:
    """The engine asked for. Without one it is native, except for a job that is quick in BMS."""
    if asked is not None:
        return check_choice("engine", asked, Engine)
    return "r" if bms_job is not None and bms_job.is_quick else "native"

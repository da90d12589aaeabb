"""Which rows each replicate trains on and is tested on."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from pyrbridge.arrays import Ints
from pyrbridge.compiled import workspace_kernel
from pyrbridge.design.design import Design
from pyrbridge.errors import InputError, LimitError
from pyrbridge.options import check_choice, check_count, check_number
from pyrbridge.running.seeds import derive_seed
from pyrbridge.storage.codec import Storable
from pyrbridge.storage.fingerprints import describe, fingerprint

Scheme = Literal["random", "stratified", "bootstrap", "r"]

DEFAULT_REPLICATES = 500
MAX_REPLICATES = 10_000_000

_NUMERIC_STRATA = 5


@dataclass(frozen=True, eq=False, repr=False)
class Splits(Storable, Sequence[Ints], tag="frequentist.splits"):
    """`splits[i]` holds replicate i's training rows as positions in the data that was given.

    Random splits are drawn when asked for, from the key and the replicate's number, so that
    they take no memory and no replicate depends on another.
    """

    rows: Ints  # the design's rows
    replicates: int
    scheme: str
    key: int = 0
    unit: Ints | None = None  # each row's unit, where units are numbered stratum by stratum
    strata: Ints | None = None  # rows (units, how many to draw)
    train: tuple[Ints, ...] = ()  # listed splits, as positions among the design's rows
    test: tuple[Ints, ...] = ()  # empty where the test rows are all the others

    def counts(self, replicates: range) -> Ints:
        """How often each of these replicates trains on each of the design's rows."""
        n = len(self.rows)
        if self.strata is None:
            return np.stack([np.bincount(self.train[i], minlength=n) for i in replicates])
        units = int(self.strata[:, 0].sum())
        drawn = np.empty((len(replicates), units), np.int64)
        _draw(self.key, replicates.start, self.strata, self.scheme == "bootstrap", drawn)
        return drawn if self.unit is None else drawn.take(self.unit, axis=1)

    def held_out(self, replicates: range, counts: Ints) -> Ints:
        """How often each of these replicates, of these `counts`, is tested on each row."""
        if self.test:
            return np.stack(
                [np.bincount(self.test[i], minlength=len(self.rows)) for i in replicates]
            )
        return (counts == 0).astype(np.int64)

    def test_rows(self, replicate: int) -> Ints:
        """A replicate's test rows, as positions in the data that was given."""
        i = range(self.replicates)[replicate]
        return np.repeat(self.rows, self.held_out(one := range(i, i + 1), self.counts(one))[0])

    @property
    def repeats_rows(self) -> bool:
        return self.scheme == "bootstrap" or any(np.bincount(t).max() > 1 for t in self.train)

    @property
    def training_rows(self) -> int:
        """The distinct rows of the first split, or of the smallest listed one."""
        first = range(len(self.train) or 1)
        return min(int((self.counts(range(i, i + 1)) > 0).sum()) for i in first)

    def resized(self, replicates: int, seed: int) -> "Splits":
        """The first `replicates` splits of the same sequence."""
        if replicates <= self.replicates or self.strata is not None:
            train, test = self.train[:replicates], self.test[:replicates]
            return replace(self, replicates=replicates, train=train, test=test)
        if self.scheme == "r":
            return _drawn_by_r(self.rows, len(self.train[0]), replicates, seed)
        raise InputError(
            "This result used splits that you gave, so no more can be drawn. "
            "Call the function again with a longer list of splits."
        )

    def __len__(self) -> int:
        return self.replicates

    @overload
    def __getitem__(self, which: int) -> Ints: ...
    @overload
    def __getitem__(self, which: slice) -> list[Ints]: ...
    def __getitem__(self, which: int | slice) -> Ints | list[Ints]:
        chosen = range(self.replicates)[which]
        if isinstance(chosen, range):
            return [self[i] for i in chosen]
        if self.train:
            return self.rows[self.train[chosen]]
        return np.repeat(self.rows, self.counts(range(chosen, chosen + 1))[0])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(map(np.array_equal, self, other))

    def __repr__(self) -> str:
        return f"<{self.replicates:,} splits ({self.scheme}) of {len(self.rows):,} rows>"


@workspace_kernel
def _mix(state: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@workspace_kernel
def _draw(key: int, first: int, strata: Ints, with_replacement: bool, out: Ints) -> None:
    """Saved results draw their splits again, so this sequence is part of the saved format."""
    stride = np.uint64(0x9E3779B97F4A7C15)
    for replicate in range(len(out)):
        state = _mix(_mix(np.uint64(key)) + stride * np.uint64(first + replicate))
        low = 0
        for s in range(len(strata)):
            units, wanted = strata[s, 0], strata[s, 1]
            counts = out[replicate][low : low + units]
            counts[:] = 0
            for i in range(wanted if with_replacement else units):
                state += stride
                uniform = np.int64(_mix(state) >> np.uint64(11)) * 2.0**-53
                if with_replacement:
                    counts[int(uniform * units)] += 1
                else:  # selection sampling: each unit joins with chance (wanted / left)
                    counts[i] = uniform * (units - i) < wanted
                    wanted -= counts[i]
            low += units


class SplitRequest:
    """The split options, checked. They become `Splits` once the run has its seed."""

    def __init__(
        self,
        design: Design,
        data: Any,
        splits: Any,
        replicates: int,
        train_size: float,
        groups: Any,
    ) -> None:
        self._design, self._train_size = design, train_size
        self._replicates = check_count("replicates", replicates)
        if replicates > MAX_REPLICATES:
            raise LimitError(f"replicates={replicates:,} is past the limit of {MAX_REPLICATES:,}.")
        self._groups = None if groups is None else _group_codes(design, data, groups)
        self.options: dict[str, Any] = {"groups": describe(self._groups)}
        if splits is None or isinstance(splits, str):
            self._source = check_choice("splits", splits or "random", Scheme)
            self.options |= {"splits": self._source, "replicates": replicates}
            self.options["train_size"] = train_size
        elif hasattr(splits, "split"):
            self._source = splits
            self.options["splits"] = describe(splits)
        else:
            self._source = _listed(design, splits)
            self.options["splits"] = f"listed, sha256 {fingerprint(*self._source.train)[:16]}"
        if groups is not None and (
            isinstance(self._source, Splits) or self._source in ("stratified", "r")
        ):
            raise InputError(
                "groups= goes with splits='random', 'bootstrap' or a scikit-learn splitter, "
                "such as StratifiedGroupKFold."
            )

    def draw(self, seed: int) -> Splits:
        if isinstance(self._source, str):
            return self._by_scheme(self._source, seed)
        splits = self._source if isinstance(self._source, Splits) else self._by_splitter(seed)
        if self._replicates not in (DEFAULT_REPLICATES, len(splits)):
            raise InputError(
                f"replicates={self._replicates}, but splits= gives {len(splits)}. "
                "Leave replicates out."
            )
        return splits

    def _by_scheme(self, scheme: str, seed: int) -> Splits:
        design, unit = self._design, self._groups
        units = len(design.rows) if unit is None else int(unit.max()) + 1
        size = units if scheme == "bootstrap" else _training_size(self._train_size, units)
        if scheme == "r":
            return _drawn_by_r(design.rows, size, self._replicates, seed)
        strata = np.array([[units, size]])
        if scheme == "stratified":
            stratum = _strata_of(design)
            unit = np.argsort(np.argsort(stratum, kind="stable"))
            members = np.bincount(stratum)
            quota = np.diff(np.round(np.cumsum(members) * size / units), prepend=0)
            strata = np.stack([members, np.maximum(quota, 1).astype(np.int64)], axis=1)
        key = derive_seed(seed, 0) << 31 | derive_seed(seed, 1)
        return Splits(design.rows, self._replicates, scheme, key, unit, strata)

    def _by_splitter(self, seed: int) -> Splits:
        design, splitter = self._design, copy.deepcopy(self._source)
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = derive_seed(seed)
        groups = {} if self._groups is None else {"groups": self._groups}
        try:
            pairs = list(splitter.split(design.matrix, design.y, **groups))
        except ValueError as error:
            raise InputError(f"splits={type(splitter).__name__} failed: {error}") from error
        train, test = (tuple(np.asarray(p[side], np.int64) for p in pairs) for side in (0, 1))
        return Splits(design.rows, len(pairs), type(splitter).__name__, train=train, test=test)


def _training_size(train_size: float, units: int) -> int:
    if isinstance(train_size, Integral):
        size = check_count("train_size", train_size, least=2)
    else:
        size = round(check_number("train_size", train_size, 0, 1) * units)
    if not 1 <= size < units:
        raise InputError(
            f"train_size={train_size} trains on {size} of {units} rows or groups. "
            "Choose a size that leaves some on each side."
        )
    return size


def _strata_of(design: Design) -> Ints:
    assert design.y is not None
    values, stratum = np.unique(design.y, return_inverse=True)
    if len(values) > _NUMERIC_STRATA:
        cuts = np.quantile(design.y, np.arange(1, _NUMERIC_STRATA) / _NUMERIC_STRATA)
        stratum = np.unique(np.searchsorted(cuts, design.y), return_inverse=True)[1]
    return stratum


def _drawn_by_r(rows: Ints, size: int, replicates: int, seed: int) -> Splits:
    from pyrbridge.r.packages.sampling import sample_rows

    return Splits(rows, replicates, "r", train=sample_rows(len(rows), size, replicates, seed))


def _group_codes(design: Design, data: Any, groups: Any) -> Ints:
    if isinstance(groups, str):
        if groups not in getattr(data, "columns", ()):
            raise InputError(f"groups={groups!r} is not a column of the data.")
        groups = data[groups]
    indexed = isinstance(groups, pd.Series) and isinstance(data, pd.DataFrame | pd.Series)
    if indexed and not groups.index.equals(data.index):
        raise InputError("groups has another index than the data. Reindex it to match.")
    values = np.asarray(groups)
    if values.shape != (design.rows_given,):
        raise InputError(f"groups needs one value for each of the {design.rows_given} rows.")
    codes = pd.factorize(values[design.rows])[0].astype(np.int64)
    if codes.min() < 0:
        raise InputError("groups has missing values. Give every row a group.")
    return codes


def _listed(design: Design, splits: Iterable[Any]) -> Splits:
    """Training positions, or (training, test) pairs, less the rows that the design dropped."""
    place = np.full(design.rows_given, -1)
    place[design.rows] = np.arange(len(design.rows))

    def positions(given: Any, number: int) -> Ints:
        given = np.asarray(given)
        if given.dtype == np.bool_ and given.shape == place.shape:
            given = np.flatnonzero(given)
        whole = given.ndim == 1 and given.dtype.kind in "iu" and len(given)
        if not whole or given.min() < 0 or given.max() >= len(place) or place[given].max() < 0:
            raise InputError(
                f"splits[{number}] must list positions of usable rows, from 0 to {len(place) - 1}. "
                "R counts from 1: subtract 1 from its row numbers."
            )
        return place[given][place[given] >= 0]

    listed = list(splits) if isinstance(splits, Iterable) else []
    if not listed:
        raise InputError("splits must be a scheme's name, a splitter or a list of training rows.")
    paired = all(isinstance(s, tuple) and len(s) == 2 and np.ndim(s[0]) == 1 for s in listed)
    if isinstance(splits, Splits) and splits.test:
        listed, paired = [(rows, splits.test_rows(i)) for i, rows in enumerate(listed)], True
    train = tuple(positions(s[0] if paired else s, i) for i, s in enumerate(listed))
    test = tuple(positions(s[1], i) for i, s in enumerate(listed) if paired)
    return Splits(design.rows, len(train), "listed", train=train, test=test)

"""Every draw's trees as plain arrays, so that a BART fit predicts without R, and after saving."""

import io
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyrbridge.arrays import Floats
from pyrbridge.errors import RError
from pyrbridge.storage.codec import Storable

_VISITS_AT_ONCE = 100_000_000  # rows times nodes: a fraction of a second, so Ctrl-C is prompt


@dataclass(frozen=True, eq=False)
class BartForest(Storable, tag="bart.forest"):
    """Nodes in preorder, tree after tree. A draw of f is `centre` plus a leaf of each tree."""

    column: np.ndarray  # int32; negative at a leaf
    value: Floats  # a leaf's value, or the largest value that goes left
    trees: int  # in each draw
    centre: float

    @classmethod
    def from_bart(cls, text: bytes, cuts: list[Floats], centre: float) -> "BartForest":
        """BART writes `draws trees columns`; then each tree's size, and its nodes in preorder."""
        fields = ["node", "column", "cut", "leaf"]
        lines = pd.read_csv(io.BytesIO(text), sep=" ", names=fields, dtype=float)
        node, column, cut, value = lines.dropna().to_numpy(copy=True).T
        splits = np.append(node[1:] == 2 * node[:-1], False)
        first_cut = np.cumsum([0, *map(len, cuts)])
        position = first_cut[column[splits].astype(int)] + cut[splits].astype(int)
        value[splits] = np.nextafter(np.concatenate(cuts)[position], -np.inf)  # its rule is strict
        column = np.where(splits, column, -1).astype(np.int32)
        return cls(column, value.copy(), int(lines["column"].iloc[0]), centre)

    @classmethod
    def from_dbarts(
        cls, state: bytes, draws: int, trees: int, centre: float, scale: float
    ) -> "BartForest":
        """dbarts packs a column and a value for each node. Its leaves are on a unit range of y."""
        nodes = np.frombuffer(state, "i4,f8", count=len(state) // 12)
        column, value = nodes["f0"].copy(), nodes["f1"].copy()
        if 2 * np.count_nonzero(column < 0) - len(column) != draws * trees:
            raise RError(
                "This version of dbarts stores its trees in an unknown form. "
                "Give keeptrees=False and x_test, or use the R that pyrbridge installs."
            )
        value[column < 0] *= scale
        return cls(column, value, trees, centre)

    @classmethod
    def joined(cls, chains: list["BartForest"]) -> "BartForest":
        column = np.concatenate([chain.column for chain in chains])
        value = np.concatenate([chain.value for chain in chains])
        return cls(column, value, chains[0].trees, chains[0].centre)

    @property
    def draws(self) -> int:
        return (2 * int(np.count_nonzero(self.column < 0)) - len(self.column)) // self.trees

    def predict(self, x: Floats) -> Floats:
        """Draws of f, [draws, rows], at the rows of `x`."""
        from pyrbridge.r.packages.bart.prediction import add_leaves, subtree_ends

        ends = subtree_ends(self.column)
        out = np.full((self.draws, len(x)), self.centre)
        by_column = np.ascontiguousarray(x.T)
        step = max(1, _VISITS_AT_ONCE * len(out) // (len(self.column) * max(len(x), 1)))
        root = 0
        for first in range(0, len(out), step):
            block = out[first : first + step]
            root = add_leaves(self.column, self.value, ends, root, self.trees, by_column, block)
        return out

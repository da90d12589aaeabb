"""A short description of the values that a test sends to R, by which a change is noticed.

Computed inputs differ between machines in their last digit. So fractional numbers are described by
a checksum for each column, which is compared to within rounding, and all else by a digest.
"""

import hashlib
import json
import math
from typing import Any

import numpy as np

from pyrbridge.arrays import Floats
from pyrbridge.r.transport.wire import Node

_ROUNDING = 32 * np.finfo(float).eps


class Inputs:
    def __init__(self, values: Node) -> None:
        self._digest = hashlib.sha256()
        self._checksums: list[float] = []
        self._tolerances: list[float] = []
        self._add(values)

    def described(self) -> dict[str, Any]:
        return {"sha256": self._digest.hexdigest()[:32], "checksums": self._checksums}

    def matches(self, described: dict[str, Any]) -> bool:
        if described["sha256"] != self.described()["sha256"]:
            return False
        gaps = np.abs(np.subtract(self._checksums, described["checksums"]))
        return bool((gaps <= self._tolerances).all())

    def _add(self, node: Node) -> None:
        if node.type in ("held", "opaque"):
            # A new R numbers the values that it holds in the same order every time.
            self._add_text([node.type, node.handle and node.handle.id])
        elif node.type in ("list", "sparse"):
            self._add_text([node.type, len(node.data)])
            for child in node.data:
                self._add(child)
        elif node.type in ("double", "complex"):
            numbers = np.ascontiguousarray(node.data, float if node.type == "double" else complex)
            columns = max(math.prod(node.attribute("dim", [0])[1:]), 1)
            self._add_text([node.type, len(numbers)])
            for column in np.split(numbers.view(np.float64), columns):
                self._add_numbers(column)
        else:
            flat = node.type in ("logical", "integer", "raw")
            self._add_text(
                [node.type, np.asarray(node.data, int).tolist() if flat else [*node.data]]
            )
        for name in sorted(node.attributes):
            self._add_text(name)
            self._add(node.attributes[name])

    def _add_text(self, value: Any) -> None:
        self._digest.update(json.dumps(value).encode())

    def _add_numbers(self, column: Floats) -> None:
        finite = np.where(np.isfinite(column), column, 0.0)
        special = np.isnan(column) + 2 * np.isposinf(column) + 3 * np.isneginf(column)
        self._digest.update(special.astype(np.uint8).tobytes())
        if (finite == np.round(finite)).all():
            self._digest.update((finite + 0.0).astype("<f8").tobytes())
            return
        # Unequal weights make the order count. PCG64's stream is the same in every numpy.
        weights = 1 + np.random.PCG64(0).random_raw(len(finite)) / 2.0**64
        self._checksums.append(math.fsum(weights * finite))
        self._tolerances.append(_ROUNDING * math.hypot(*finite))

"""Short, stable descriptions of data and options, by which a run is known again."""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

from pyrbridge.storage.codec import decode, encode, map_records


def fingerprint(*arrays: Any) -> str:
    """SHA-256 of the shapes and values of arrays, Series or frames."""
    digest = hashlib.sha256()
    for array in arrays:
        if isinstance(array, pd.DataFrame | pd.Series):
            array = pd.util.hash_pandas_object(array, index=False)
        values = np.asarray(array)
        if values.dtype == object:
            values = values.astype(str)
        digest.update(repr((values.shape, values.dtype.str)).encode())
        digest.update(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def content_digest(value: Any) -> str:
    """SHA-256 of anything that can be saved, but for the record of how it was made."""
    arrays: list[np.ndarray] = []
    records = decode(encode(value, arrays), arrays)
    content = map_records(records, lambda record: record.tag == "provenance" or record.fields)
    arrays = []
    return fingerprint([json.dumps(encode(content, arrays))], *arrays)


def describe(option: Any) -> Any:
    """An option as plain data: arrays by their fingerprint, functions by name and code."""
    match option:
        case np.generic():
            return describe(option.item())
        case None | bool() | int() | float() | str():
            return option
        case Mapping():
            return {str(key): describe(value) for key, value in option.items()}
        case list() | tuple():
            return [describe(item) for item in option]
        case np.ndarray() | pd.Series() | pd.DataFrame():
            return f"array {option.shape}, sha256 {fingerprint(option)[:16]}"
        case set() | frozenset():
            return sorted(map(describe, option), key=repr)
        case partial():
            return describe([option.func, option.args, option.keywords])
        case FunctionType():
            return f"{option.__qualname__}, sha256 {_function_digest(option)}"
    # An address differs in each process, and a checkpoint must know the same option again.
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(option))


def _function_digest(function: FunctionType) -> str:
    """Tells apart functions of one name, such as lambdas, by their code and bound numbers."""
    bound = [cell.cell_contents for cell in function.__closure__ or ()]
    bound += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    bound += [function.__globals__.get(name) for name in function.__code__.co_names]
    parts: list[Any] = [value for value in bound if isinstance(value, int | float | str)]
    codes = [function.__code__]
    while codes:
        code = codes.pop()
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        constants = [c for c in code.co_consts if not isinstance(c, CodeType)]
        parts += [code.co_code, code.co_names, describe(constants)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

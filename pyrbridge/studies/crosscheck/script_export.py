"""A crosscheck as a stand-alone R script with its data.

The script is put together from fixed R files. Everything of the user's goes into CSV files.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pyrbridge import r
from pyrbridge.errors import InputError
from pyrbridge.storage.archive import PathLike, atomic_write
from pyrbridge.studies.crosscheck.script_data import tables_for

if TYPE_CHECKING:
    from pyrbridge.studies.crosscheck.crosscheck import CrosscheckResult

_SCRIPTS = Path(__file__).with_name("scripts")
_PACKAGES = Path(r.__file__).with_name("packages")
_ENGINE_SCRIPTS = {"bms": "bms", "subsets": "rpart"}

_HEADER = """\
# A crosscheck by pyrbridge, in plain R. It computes each figure from the CSV files in the folder
# named after this script, and prints it beside those of pyrbridge's native and R engines.
#
#   Rscript crosscheck.R               prints the table, and fails if a figure differs
#   Rscript crosscheck.R figures.csv   also saves the table
#
# `reproduce` is the method. The functions after it read the files and call R's own routines."""

# Comment lines, and then an assignment whose further lines are indented, empty or its closing.
_DEFINITION = re.compile(r"^(?:#.*\n)*([\w.]+) <- .*(?:\n+[ })].*)*", re.MULTILINE)


def write_script(result: "CrosscheckResult", path: PathLike) -> Path:
    kind, tables = tables_for(result)
    script = Path(path).expanduser()
    if script.suffix.lower() != ".r":
        script /= "crosscheck.R"
    folder = script.with_name(f"{script.stem}-data")
    for name, table in tables.items():
        _write(folder / f"{name}.csv", _as_csv(table))
    _write(script, _assemble(kind))
    return script


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
    with atomic_write(path) as stream:
        stream.write(text.encode())


def _as_csv(table: pd.DataFrame) -> str:
    flags = dict.fromkeys(table.select_dtypes(bool).columns, int)
    return table.astype(flags).to_csv(index=False, na_rep="NA", lineterminator="\n")


def _assemble(kind: str) -> str:
    """`reproduce`, `main`, and every definition that they come to use."""
    definitions: dict[str, str] = {}
    for file in (_ENGINE_SCRIPTS.get(kind, "step"), "standalone", f"standalone_{kind}"):
        folder = _SCRIPTS if "standalone" in file else _PACKAGES
        source = (folder / f"{file}.R").read_text(encoding="utf-8")
        definitions |= {match[1]: match[0] for match in _DEFINITION.finditer(source)}
    needed = ["reproduce", "main"]
    for name in needed:  # which grows as it is read
        code = re.sub(r"#.*|\$\w+", "", definitions[name])
        for word in dict.fromkeys(re.findall(r"[\w.]+(?=[(,)])", code)):
            local = re.search(rf"\n +{re.escape(word)} <- ", code)
            if word in definitions and word not in needed and not local:
                needed.append(word)
    return "\n\n".join([_HEADER, *(definitions[name] for name in needed), "main()\n"])

"""Where a command's result goes."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from pyrbridge.errors import InputError

if TYPE_CHECKING:
    from pyrbridge.results import Result


def add_output_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print JSON instead of a table")
    group.add_argument("--html", type=writable, metavar="PATH", help="also write a report")
    group.add_argument(
        "--save", type=writable, metavar="PATH", help="also save the result, for pyrbridge.load"
    )


def writable(text: str) -> Path:
    """A path checked before the work starts, so that a long run is not lost to a typo."""
    path = Path(text).expanduser()
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"{text!r} is not a file in a folder that can be written")
    return path


def check_distinct(*paths: Path | None) -> None:
    """Refuse to write over the data, or two outputs to one file."""
    given = [path.expanduser().resolve() for path in paths if path is not None]
    for path in given:
        if given.count(path) > 1:
            raise InputError(f"{str(path)!r} is named twice and would be overwritten. Rename one.")


def deliver(
    result: Result, arguments: argparse.Namespace, choose: Callable[[], list[str]] | None = None
) -> None:
    """Write the files and print the result, with the terms that `choose` gives, if any.

    The result is printed even if one of the other steps fails.
    """
    text = result.to_json() if arguments.json else str(result)
    try:
        if arguments.save:
            result.save(arguments.save)
        if arguments.html:
            result.to_html(arguments.html)
        if choose and arguments.json:
            text = json.dumps({**json.loads(text), "chosen": choose()})
        elif choose:
            text += f"\nChosen by your rule: {', '.join(choose()) or 'no term'}."
    finally:
        # Escaped, JSON is valid whatever the encoding of the terminal or pipe.
        print(json.dumps(json.loads(text), indent=2) if arguments.json else text)

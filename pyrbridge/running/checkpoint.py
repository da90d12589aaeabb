"""Finished jobs on disk. SQLite makes each write atomic, whenever the process is killed."""

import io
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from pyrbridge.errors import InputError, listing
from pyrbridge.storage.archive import PathLike, read, write

_APPLICATION_ID = 0x70794272  # tells a checkpoint from any other SQLite file


class Checkpoint:
    """The jobs of one run. `identity` holds whatever decides their results."""

    def __init__(self, path: PathLike, identity: dict[str, Any], seed: int, drawn: bool) -> None:
        self._path = Path(path).expanduser()
        self.next_stage = count().__next__
        with self._transaction() as db:
            # SQLite would also take a one-byte file for a new database.
            if self._path.stat().st_size == 0:
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                db.execute("CREATE TABLE run (identity TEXT)")
                db.execute(
                    "CREATE TABLE jobs (stage INT, position INT, output BLOB, "
                    "PRIMARY KEY (stage, position))"
                )
                db.execute("INSERT INTO run VALUES (?)", [json.dumps({**identity, "seed": seed})])
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise sqlite3.DatabaseError("it belongs to another program")
            stored = json.loads(db.execute("SELECT identity FROM run").fetchone()[0])
        # A run that was given no seed goes on with the one that it drew at first.
        self.seed: int = stored["seed"] if drawn else seed
        wanted = {**identity, "seed": self.seed}
        changed = [
            k for k in wanted | stored if json.dumps(wanted.get(k)) != json.dumps(stored.get(k))
        ]
        if changed:
            raise InputError(
                f"The checkpoint {path} belongs to a run with other {listing(changed)}. "
                "Repeat that call to resume it, or give a new checkpoint path."
            )

    def finished(self, stage: int) -> dict[int, Any]:
        """Outputs by job position."""
        with self._transaction() as db:
            rows = db.execute("SELECT position, output FROM jobs WHERE stage = ?", [stage])
            return {position: read(io.BytesIO(blob), self._path) for position, blob in rows}

    def record(self, stage: int, position: int, output: Any) -> None:
        stream = io.BytesIO()
        write(output, stream)
        with self._transaction() as db:
            db.execute("REPLACE INTO jobs VALUES (?, ?, ?)", [stage, position, stream.getvalue()])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60, isolation_level=None)) as db:
                db.execute("BEGIN IMMEDIATE")
                yield db
                db.execute("COMMIT")
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot use {self._path} as a checkpoint: {error}. "
                "Give a new path in a folder that you can write to."
            ) from error

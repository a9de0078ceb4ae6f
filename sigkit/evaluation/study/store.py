"""Finished cells, kept in SQLite so that each is on disk whole or not at all."""

import io
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from sigkit.errors import InputError
from sigkit.evaluation.study.cells import Outcome
from sigkit.storage import PathLike

FILE = "cells.sqlite"


class Store:
    """Outcomes by the fingerprint of everything that shaped them."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        database.execute("CREATE TABLE IF NOT EXISTS cells (key TEXT PRIMARY KEY, numbers TEXT, array BLOB)")

    def keys(self) -> set[str]:
        """The keys of every stored cell."""
        return {key for (key,) in self.database.execute("SELECT key FROM cells")}

    def get(self, key: str) -> Outcome:
        """A stored outcome."""
        numbers, array = self.database.execute("SELECT numbers, array FROM cells WHERE key = ?", (key,)).fetchone()
        return Outcome(json.loads(numbers), np.load(io.BytesIO(array)))

    def put(self, key: str, outcome: Outcome) -> None:
        """Store an outcome, and commit."""
        np.save(array := io.BytesIO(), outcome.array)
        row = (key, json.dumps(outcome.numbers), array.getvalue())
        self.database.execute("INSERT OR REPLACE INTO cells VALUES (?, ?, ?)", row)


@contextmanager
def open_store(folder: PathLike | None) -> Iterator[Store]:
    """The store in `folder`, made if need be; or one that lasts only for the block."""
    path = Path(folder).expanduser() / FILE if folder else None
    remedy = "Choose another folder, or delete that file to start afresh."
    try:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot keep cells in {folder}: {error.strerror}. Choose another folder.") from error
    try:
        with closing(sqlite3.connect(path or "", timeout=60, isolation_level=None)) as database:
            yield Store(database)
    except sqlite3.Error as error:
        raise InputError(f"Cannot keep cells in {path or 'a temporary file'}: {error}. {remedy}") from error

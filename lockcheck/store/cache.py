"""A bounded store of byte strings that outlives a run. Whatever goes wrong with it costs time, and nothing else."""

import os
import re
import sqlite3
import time
import weakref
import zlib
from contextlib import suppress

from lockcheck.ir.errors import InputError

DEFAULT_SIZE_LIMIT = 2 << 30

# The number is the version of the layout, so that different releases can share a folder.
_FILE_NAME = "store-1.sqlite"
_BUFFER_BYTES = 8 << 20
_PATIENCE_SECONDS = 5.0
# A stamp this fresh is left alone, so that most warm runs write nothing.
_STAMP_SECONDS = 600
# Trimming leaves room, or every later run would trim again.
_TRIM_TO = 0.8
# Faults that say nothing against the file. Any other is taken for damage.
_CIRCUMSTANCES = (
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_READONLY,
)

# Stamps stand apart from values, because SQLite rewrites a whole row to change one column.
_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (id INTEGER PRIMARY KEY, key BLOB UNIQUE, size INTEGER, used INTEGER);
CREATE TABLE IF NOT EXISTS contents (id INTEGER PRIMARY KEY, checksum INTEGER, value BLOB);
PRAGMA user_version = 1;
COMMIT;
"""


def default_cache_dir() -> str:
    if chosen := os.environ.get("LOCKCHECK_CACHE_DIR"):
        return chosen
    from platformdirs import user_cache_dir

    return user_cache_dir("lockcheck", appauthor=False)


def size_limit() -> int:
    """The bound on the cache, in bytes."""
    text = os.environ.get("LOCKCHECK_CACHE_SIZE", "").strip()
    if not text:
        return DEFAULT_SIZE_LIMIT
    size = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])i?)?b?", text.lower())
    if not size:
        raise InputError(f"LOCKCHECK_CACHE_SIZE: `{text}` is not a size such as 500M or 2G")
    return int(float(size[1]) * 1024 ** " kmgt".index(size[2] or " "))


class Cache:
    """The store in `directory`, or with None one that keeps nothing. Each process makes its own."""

    def __init__(self, directory: str | None) -> None:
        self._path = "" if directory is None else os.path.abspath(os.path.join(directory, _FILE_NAME))
        self._readable = self._writable = directory is not None
        self._connection: sqlite3.Connection | None = None
        self._pending: dict[bytes, bytes] = {}
        self._pending_bytes = 0
        self._used: set[int] = set()
        self._repaired = False
        _instances.add(self)

    def get(self, key: bytes) -> bytes | None:
        if key in self._pending:
            return self._pending[key]
        if not self._readable:
            return None
        try:
            query = "SELECT id, used, checksum, value FROM entries JOIN contents USING (id) WHERE key = ?"
            row = self._database().execute(query, (key,)).fetchone()
            match row:
                case None:
                    return None
                case (int(entry), int(used), checksum, bytes(value)) if checksum == _checksum(key, value):
                    if abs(time.time() - used) > _STAMP_SECONDS:
                        self._used.add(entry)
                    return value
            raise sqlite3.DatabaseError("wrong checksum")
        except _FAULTS as fault:
            self._readable = self._repair(fault)
            self._writable &= self._readable
            return None

    @property
    def is_keeping(self) -> bool:
        """Whether it has worked so far, so that what is put in will likely be found again."""
        return self._readable and self._writable

    def put(self, key: bytes, value: bytes) -> None:
        if self._writable:
            self._pending[key] = value
            self._pending_bytes += len(value)
            if self._pending_bytes > _BUFFER_BYTES:
                self.flush()

    def flush(self) -> None:
        """Commit the buffered values and use stamps."""
        pending, used = self._pending, self._used
        self._pending, self._pending_bytes, self._used = {}, 0, set()
        while self._writable and (pending or used):
            try:
                _store(self._database(), pending, used)
                return
            except _FAULTS as fault:
                # A disk that is full or a writer that is stuck would only hold up the next flush as well.
                self._writable = self._repair(fault)

    def close(self) -> None:
        """Flush, and drop the least recently used values if the store is over its bound."""
        self.flush()
        if self._writable:
            try:
                _trim(self._database(), size_limit())
            except InputError:
                pass  # A bad bound, which was refused where the user could see it.
            except _FAULTS as fault:
                self._repair(fault)
        self._disconnect()

    def _database(self) -> sqlite3.Connection:
        if self._connection is None:
            folder = os.path.dirname(self._path)
            os.makedirs(folder, mode=0o700, exist_ok=True)
            if os.access(folder, os.W_OK):
                self._connection = _open_for_writing(self._path)
            else:
                self._writable = False
                self._connection = _open_frozen(self._path)
        return self._connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(sqlite3.Error):
                connection.close()

    def _repair(self, fault: Exception) -> bool:
        """Start afresh if the file is damaged, once. Tells whether another try is worth while."""
        self._disconnect()
        if self._repaired or isinstance(fault, OSError | MemoryError) or _code(fault) in _CIRCUMSTANCES:
            return False
        self._repaired = True
        for suffix in ("", "-wal", "-shm"):
            with suppress(OSError):
                os.unlink(self._path + suffix)
        return True


# A damaged file can make SQLite ask for absurd amounts of memory, quote garbage, or return values of any type.
_FAULTS = (sqlite3.Error, OSError, MemoryError, UnicodeError, TypeError)


def _code(fault: Exception) -> int:
    return getattr(fault, "sqlite_errorcode", 0) & 0xFF


def _checksum(key: bytes, value: bytes) -> int:
    # With the key in it, a damaged index cannot pass off one entry as another.
    return zlib.crc32(value, zlib.crc32(key))


def _open_for_writing(path: str) -> sqlite3.Connection:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        database = sqlite3.connect(path, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            database.execute("PRAGMA synchronous = OFF")
            if database.execute("PRAGMA user_version").fetchone() != (1,):
                database.executescript(_SCHEMA)
            return database
        except sqlite3.Error as fault:
            database.close()
            # SQLite does not wait its turn when several processes switch a new file to WAL at once.
            if _code(fault) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _open_frozen(path: str) -> sqlite3.Connection:
    """Read without the lock files that WAL would create. The checksums catch a writer that we cannot see."""
    from urllib.parse import quote

    return sqlite3.connect(f"file:{quote(os.fsencode(path))}?immutable=1", uri=True, check_same_thread=False)


def _store(database: sqlite3.Connection, values: dict[bytes, bytes], used: set[int]) -> None:
    now = int(time.time())
    database.execute("BEGIN IMMEDIATE")
    with database:
        database.executemany("UPDATE entries SET used = ? WHERE id = ?", ((now, entry) for entry in used))
        for key, value in values.items():
            database.execute("DELETE FROM contents WHERE id = (SELECT id FROM entries WHERE key = ?)", (key,))
            entry = database.execute("REPLACE INTO entries VALUES (NULL, ?, ?, ?)", (key, len(value), now)).lastrowid
            database.execute("REPLACE INTO contents VALUES (?, ?, ?)", (entry, _checksum(key, value), value))


def _trim(database: sqlite3.Connection, limit: int) -> None:
    if _file_size(database) <= limit:
        return
    database.execute("BEGIN IMMEDIATE")
    with database:
        entries = database.execute("SELECT id, size FROM entries ORDER BY used, id").fetchall()
        # Values are only a part of the file, so they give up the same share as the file must.
        excess = sum(size for _, size in entries) * (1 - _TRIM_TO * limit / _file_size(database))
        for entry, size in entries:
            if excess <= 0:
                break
            excess -= size
            database.execute("DELETE FROM entries WHERE id = ?", (entry,))
            database.execute("DELETE FROM contents WHERE id = ?", (entry,))
    database.executescript("PRAGMA incremental_vacuum")


def _file_size(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0])


_instances: weakref.WeakSet[Cache] = weakref.WeakSet()


def _disconnect_all() -> None:
    for cache in _instances:
        cache._disconnect()


# A child that inherits a connection believes that it holds the parent's file locks, even on a connection of its own.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_disconnect_all)

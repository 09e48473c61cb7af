"""Reads source files and folders, through the request's overlay."""

import os
import stat
from collections.abc import Mapping

from lockcheck.ir.graph import Unreadable
from lockcheck.sources.text import decode

LARGEST_FILE = 64 << 20
SOURCE_SUFFIXES = (".c", ".h")
# Opening a FIFO in the usual way would wait for a writer.
_WITHOUT_WAITING = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


class Sources:
    def __init__(self, overlay: Mapping[str, bytes | None]) -> None:
        self._overlay = overlay
        self._listings: dict[str, dict[str, bool]] = {}
        self._added: dict[str, dict[str, bool]] = {}
        self._real: dict[str, str] = {}
        self.links: set[str] = set()
        """The symbolic links in the folders that were listed."""
        self.unlistable: dict[str, str] = {}
        """The folders that could not be read, with the reason."""
        for path in (path for path, content in overlay.items() if content is not None):
            is_folder = False
            while (parent := os.path.dirname(path)) != path:
                self._added.setdefault(parent, {})[os.path.basename(path)] = is_folder
                path, is_folder = parent, True

    def read(self, path: str) -> bytes:
        """The text of a file, as UTF-8 with LF line ends."""
        return normalised(self.read_as_saved(path))

    def read_as_saved(self, path: str) -> bytes:
        data = self._overlay[path] if path in self._overlay else read_regular(path)
        if data is None:
            raise Unreadable("no such file")
        return data

    def read_or_empty(self, path: str) -> bytes:
        try:
            return self.read(path)
        except Unreadable:
            return b""

    def size(self, path: str) -> int:
        if path in self._overlay:
            return len(self._overlay[path] or b"")
        try:
            return os.stat(path).st_size
        except OSError:
            return 0

    def listing(self, folder: str) -> dict[str, bool]:
        """The names in a folder, in order, each with whether it is a folder itself."""
        found = self._listings.get(folder)
        if found is None:
            found, overlay = dict(self._added.get(folder, ())), self._overlay
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if overlay and overlay.get(entry.path, b"") is None:
                            continue
                        if entry.is_symlink():
                            self.links.add(entry.path)
                            found[entry.name] = os.path.isdir(entry.path)
                        else:
                            found[entry.name] = entry.is_dir()
            except (OSError, ValueError) as error:
                # The search for a header also asks for folders that are not there.
                if not found and os.path.lexists(folder):
                    self.unlistable[folder] = getattr(error, "strerror", None) or str(error)
            found = self._listings[folder] = {name: found[name] for name in sorted(found)}
        return found

    def is_file(self, path: str) -> bool:
        folder, _, name = path.replace(os.sep, "/").rpartition("/")
        return self.listing(folder or "/").get(name) is False

    def real_path(self, path: str) -> str:
        """`os.path.realpath`, which looks at each folder on the way only once."""
        if path not in self._real:
            parent, name = os.path.split(path)
            # Windows has junctions too, which are no links.
            is_plain = os.name == "posix" and parent and name not in ("", ".", "..") and not os.path.islink(path)
            self._real[path] = os.path.join(self.real_path(parent), name) if is_plain else os.path.realpath(path)
        return self._real[path]

    def is_folder(self, path: str) -> bool:
        return path in self._added or os.path.isdir(path)


def normalised(saved: bytes) -> bytes:
    if saved.isascii() and b"\0" not in saved and b"\r" not in saved and not saved.endswith(b"\x1a"):
        return saved
    data = decode(saved).encode()
    if b"\0" in data:
        raise Unreadable("it is a binary file")
    return data


def read_regular(path: str) -> bytes:
    try:
        descriptor = os.open(path, _WITHOUT_WAITING)
        try:
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                raise Unreadable("it is not a regular file")
            if status.st_size > LARGEST_FILE:
                raise Unreadable(f"it is larger than {LARGEST_FILE >> 20} MB")
            data = os.read(descriptor, status.st_size + 1)
            if len(data) == status.st_size:
                return data
            with open(descriptor, "rb", buffering=0, closefd=False) as file:
                return data + file.read()
        finally:
            os.close(descriptor)
    except OSError as error:
        dangling = isinstance(error, FileNotFoundError) and os.path.islink(path)
        raise Unreadable("it is a link to nothing" if dangling else (error.strerror or str(error)).lower()) from None

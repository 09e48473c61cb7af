"""Finds a header that a file cannot be built without, wherever in its project the only one of that name lies."""

import re

from lockcheck.sources.files import Sources

_MOST_FOLDERS = 3000
"""A budget. In a larger project, nothing shows that a header is the only one."""
_DIRECTIVE = re.compile(rb'^[ \t]*+#[ \t]*+(if|endif|include[ \t]*+"([^"\n]++))', re.M)
_INCLUDE_GUARD = re.compile(rb"#[ \t]*+ifndef[ \t]++(\w++)\s++#[ \t]*+define[ \t]++\1\b")


class LoneHeaders:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._projects: dict[str, dict[str, list[str]]] = {}
        self._asked: dict[str, dict[str, bool]] = {}
        """By the includer, whether it always includes each."""

    def find(self, name: str, includer: str, top: str) -> str | None:
        """One that is included only under an `#if` may be for another system, or be made by the build."""
        if top not in self._projects:
            self._projects[top] = self._headers_under(top)
        paths = [path for path in self._projects[top].get(name.rpartition("/")[2], ()) if path.endswith(f"/{name}")]
        if len(paths) != 1:
            return None
        is_always = self._asked.setdefault(includer, {})[name] = self._is_always_included(name, includer)
        return paths[0] if is_always else None

    def still_hold(self, includer: str) -> bool:
        """Whether the answers for a file stand, now that it has been edited."""
        return all(
            self._is_always_included(name, includer) == was for name, was in self._asked.get(includer, {}).items()
        )

    def _headers_under(self, top: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        folders = [top]
        for folder in folders:
            if len(folders) > _MOST_FOLDERS:
                return {}
            for name, is_folder in self._sources.listing(folder).items():
                path = f"{folder}/{name}"
                if is_folder and name[0] != "." and path not in self._sources.links:
                    folders.append(path)
                elif not is_folder and name.endswith(".h"):
                    found.setdefault(name, []).append(path)
        return found

    def _is_always_included(self, name: str, includer: str) -> bool:
        text = self._sources.read_or_empty(includer)
        first = _DIRECTIVE.search(text)
        depth = -1 if first and _INCLUDE_GUARD.match(text, text.index(b"#", first.start())) else 0
        for word, spelt in _DIRECTIVE.findall(text):
            # What looked like a guard may only give a macro its default, and end at once.
            depth = max(0, depth + (word == b"if") - (word == b"endif"))
            if not depth and spelt.decode() == name:
                return True
        return False

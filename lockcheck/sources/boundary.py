"""Where a project's tree ends. Whoever can commit a link must not be able to make a run leave it."""

import os
from collections.abc import Iterable, Mapping

from lockcheck.sources.files import Sources
from lockcheck.sources.paths import is_under, upward

BUILD_FILES = ("Makefile", "Kbuild", "Kconfig", "CMakeLists.txt", "meson.build", "Makefile.am", "configure")
LEADS_OUT = "it is a link that leads out of the tree"


def tree_of(folder: str) -> str:
    """The repository that holds a real folder; with none, as far up as each folder has a build file."""
    chain, here = upward(folder), upward(os.getcwd())
    if tops := [parent for parent in chain if os.path.exists(os.path.join(parent, ".git"))]:
        # A submodule is a part of the checkout that the run starts in.
        return next((top for top in tops if top in here), tops[0])
    for parent in chain[1:]:
        if not any(os.path.exists(os.path.join(parent, name)) for name in BUILD_FILES):
            break
        folder = parent
    return folder


def trees_of(paths: Iterable[str]) -> list[str]:
    """Outermost first."""
    real = (os.path.realpath(path) for path in paths if "\0" not in path)
    folders = {path if os.path.isdir(path) else os.path.dirname(path) for path in real}
    return sorted(set(map(tree_of, folders)))


def outward_link(path: str, trees: list[str]) -> str | None:
    """The first link on the way to `path` that lies in one of the trees and leads out of it."""
    pending = [os.path.join(os.getcwd(), path)]
    seen = set()
    for path in pending:
        for step in reversed(upward(path)):
            link = os.path.join(os.path.realpath(os.path.dirname(step)), os.path.basename(step))
            if link not in seen and os.path.islink(link):
                seen.add(link)
                tree = next((tree for tree in trees if is_under(link, tree)), None)
                if tree and not is_under(os.path.realpath(link), tree):
                    return link
                pending.append(os.path.join(os.path.dirname(link), os.readlink(link)))
    return None


class ConfinedSources(Sources):
    """Does not see the links that lead out of the checked trees, unless they lead to what the user has named."""

    def __init__(self, overlay: Mapping[str, bytes | None], checked: Iterable[str], named: Iterable[str]) -> None:
        super().__init__(overlay)
        self._trees = trees_of(checked)
        self._named = [os.path.realpath(path) for path in (*checked, *named) if "\0" not in path]
        self._confined: dict[str, dict[str, bool]] = {}
        self.outward: dict[str, bool] = {}
        """The links that were left out of a listing, each with whether it leads to a folder."""

    def listing(self, folder: str) -> dict[str, bool]:
        found = self._confined.get(folder)
        if found is None:
            links = len(self.links)
            found = super().listing(folder)
            if found and self.leads_out(folder):
                found = {}
            elif len(self.links) > links:
                paths = {name: os.path.join(folder, name) for name in found}
                hidden = {path: found[n] for n, path in paths.items() if path in self.links and self.leads_out(path)}
                self.outward |= hidden
                found = {name: is_folder for name, is_folder in found.items() if paths[name] not in hidden}
            self._confined[folder] = found
        return found

    def leads_out(self, path: str) -> bool:
        tree = next((tree for tree in self._trees if is_under(path, tree)), None)
        if tree is None or is_under(real := self.real_path(path), tree):
            return False
        return os.path.exists(real) and not any(is_under(real, named) for named in self._named)

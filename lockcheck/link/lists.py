"""Which lists the links of elements are put on. A removal names only the link."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from lockcheck.ir.facts import Access, Function


def insertions_in(function: Function) -> list[tuple[Access, Access]]:
    """Each as the element's link and the list's head, which one call changes."""
    changes = (access for access in function.accesses if access.collection)
    return [(link, head) for link, head in pairwise(changes) if link.span == head.span]


class Lists:
    def __init__(self, functions: Iterable[Function]) -> None:
        self._heads: dict[str, set[str]] = {}
        self._links: dict[str, dict[str, None]] = {}
        self._changes: dict[str, list[tuple[Function, Access]]] = {}
        """By field, those that change nothing else."""
        for function in (function for function in functions if not function.variant):
            insertions = insertions_in(function)
            for link, head in insertions:
                self._heads.setdefault(link.field, set()).add(head.field)
                self._links.setdefault(head.field, {})[link.field] = None
            inserting = {id(change) for insertion in insertions for change in insertion}
            for change in function.accesses:
                if change.collection and id(change) not in inserting:
                    self._changes.setdefault(change.field, []).append((function, change))

    def links(self, head: str) -> list[str]:
        """Those that go on no other list."""
        return [link for link in self._links.get(head, ()) if self._heads[link] == {head} and link != head]

    def removals(self, head: str) -> Iterator[tuple[Function, Access]]:
        """Without a lock, a change to a new or dying element is taken to set its link up, or to clear it."""
        uses = (use for link in self.links(head) for use in self._changes.get(link, ()))
        return ((function, change) for function, change in uses if change.holding.may or not change.private)

"""The findings of an earlier revision, got by analysing its contents in place of the working tree's."""

import os
from collections.abc import Mapping

from lockcheck.config.request import Request
from lockcheck.filters.matching import files_in_view
from lockcheck.ir.results import Result
from lockcheck.sources.boundary import ConfinedSources
from lockcheck.sources.discovery import INCLUDED_SUFFIXES
from lockcheck.sources.git import Revision
from lockcheck.sources.includers import includers
from lockcheck.sources.includes import Includes
from lockcheck.sources.paths import is_under
from lockcheck.sources.patterns import covers


def with_users(revision: Revision, request: Request) -> Request:
    """Adds the files that include a named header which differs from the revision's. That header may be gone."""
    real = {path: os.path.realpath(path) for path in request.paths}
    headers = {path for path in real.values() if path.endswith(INCLUDED_SUFFIXES)}
    overlay = revision.overlay(request.paths) if headers else {}
    if not (changed := headers.intersection(overlay)):
        return request
    gone = {path: old for path, old in overlay.items() if old is not None and not os.path.lexists(path)}
    sources = ConfinedSources(gone, (revision.root,), request.include_dirs)
    includes = Includes(sources, request.include_dirs, False, request.forced_includes)
    users = set(includers(changed, revision.root, includes)).difference(gone, real.values())
    kept = (
        path
        for path in request.paths
        if real[path] not in changed or (real[path].endswith(".h") and real[path] not in gone)
    )
    return request._replace(paths=(*kept, *sorted(path for path in users if not covers(request.excludes, path))))


def analyse_revision(revision: Revision, request: Request, now: Result) -> tuple[Result, Mapping[str, bytes | None]]:
    """The result that `request` had at the revision, and the overlay that it was made with."""
    from lockcheck.run.pipeline import analyse

    overlay = revision.overlay((*request.paths, *request.context))
    if not overlay:
        return now, overlay
    checked = [os.path.realpath(path) for path in now.checked]
    survivors = [path for path in checked if overlay.get(path, b"") is not None]
    # Any file that is gone may be the old name of a new one, wherever it lay.
    gone = [
        path
        for path, contents in overlay.items()
        if contents is not None and path.endswith((".c", ".h")) and not os.path.lexists(path)
        if not covers(request.excludes, path)
    ]
    paths = _still_there(request.paths, survivors)
    if len(survivors) < len(checked):
        paths += tuple(gone)
    if not paths:
        return Result((), (), 0, 0), overlay
    # The change may have made the run look up more files. What was found through them need not be new.
    looked_up = sorted(path for path in files_in_view(now).difference(checked) if path.endswith(".c"))
    context = tuple(p for p in (*request.context, *looked_up) if overlay.get(os.path.realpath(p), b"") is not None)
    return analyse(request._replace(paths=paths, context=context, overlay=overlay)), overlay


def _still_there(paths: tuple[str, ...], survivors: list[str]) -> tuple[str, ...]:
    """Those of `paths` that are or hold a file that the revision has too."""
    files = set(survivors)
    return tuple(
        path
        for path in paths
        if (real := os.path.realpath(path)) in files
        or (os.path.isdir(real) and any(is_under(file, real) for file in survivors))
    )

"""Where a path lies, and how it is shown."""

import os


def shown(path: str) -> str:
    """A path as findings give it: relative to the working directory when under it."""
    path = os.path.abspath(path)
    return os.path.relpath(path) if is_under(path, os.getcwd()) else path


def is_under(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def common_folder(paths: tuple[str, ...]) -> str:
    """The innermost existing folder that holds all of `paths`."""
    folder = os.path.commonpath([os.path.abspath(path) for path in paths or (".",)])
    return next(parent for parent in upward(folder) if os.path.isdir(parent))


def upward(path: str) -> list[str]:
    """An absolute path, and then each folder above it."""
    chain = [path]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain

"""Internal. Checks one claim against the graphs on its path. It reads no file.

It may import `link` and the rooms below it.
"""

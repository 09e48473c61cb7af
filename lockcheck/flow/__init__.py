"""Internal. The path-sensitive pass over one function. It reads no file.

It may import `ir` and `packs`.
"""

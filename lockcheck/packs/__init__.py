"""Internal. What each primitive of a platform does: the schema of packs, and their loader.

It may import `sources` and `ir`.
"""

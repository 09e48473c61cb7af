"""Internal. What outlives a run: the cache, its keys, and facts as bytes.

It may import `ir`.
"""

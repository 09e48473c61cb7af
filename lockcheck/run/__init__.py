"""Internal. One run from start to end, and its workers.

It may import every room but `report` and `cli`.
"""

"""Internal. The answers of `triage`, `states`, `graph`, `locks` and `dump`.

It may import `link` and the rooms below it.
"""

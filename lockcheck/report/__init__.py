"""Internal. Findings, graphs and state machines as text, data and pictures.

It may import `explain`, `api` and the rooms below them.
"""

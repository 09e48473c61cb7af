"""Internal. A function's body to its control-flow graph.

It may import `text` and `names`, and what `frontend` may.
"""

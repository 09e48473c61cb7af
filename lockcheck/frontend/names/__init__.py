"""Internal. What a name means in a file and the headers that it reaches.

It may import `text`, and what `frontend` may.
"""

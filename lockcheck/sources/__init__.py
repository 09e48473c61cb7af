"""Internal. Which files there are and what is in them: discovery, includes and git.

It may import `ir`.
"""

"""Internal. Settings: the configuration file, the options, and the installed rules and packs.

It may import `api`, `sources` and the rooms below them.
"""

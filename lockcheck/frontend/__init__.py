"""Internal. Source text to control-flow graphs. Only this room knows tree-sitter.

It may import `ir`, `packs` and `sources`.
"""

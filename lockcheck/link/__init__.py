"""Internal. The whole program: symbols, calls, pointer targets, contracts, effects, order and guards.

It may import `ir`, `packs` and `flow`.
"""

"""Internal. What sets a finding aside: suppressions, baselines, and what is not new.

It may import `config` and the rooms below it.
"""

"""Internal. The vocabulary: terms, graphs, summaries, facts and findings.

It may import no other room.
"""

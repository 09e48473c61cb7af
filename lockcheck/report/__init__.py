"""Internal. Findings, graphs and state machines as text, data and pictures."""

"""Internal. The linked view of all functions that were read."""

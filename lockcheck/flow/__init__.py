"""Internal. The path-sensitive pass over one function."""

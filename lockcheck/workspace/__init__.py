"""Internal. All the input and output of a run."""

"""Internal. Packs: what each primitive of a platform does."""

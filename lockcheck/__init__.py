"""A static checker for C lock discipline."""

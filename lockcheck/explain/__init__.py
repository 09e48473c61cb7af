"""Internal. Answers about the linked program: kernel reports, state machines, lock order and the locks at a line."""

"""For `graph` alone: the sorts of argument, object and provider for which a chain of calls can run."""

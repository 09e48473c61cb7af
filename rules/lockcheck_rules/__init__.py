"""The built-in rules, one to a file, and the packs. They may import only `lockcheck.api`."""

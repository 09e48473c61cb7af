"""Internal. Source text to control-flow graphs; the only room that knows tree-sitter."""

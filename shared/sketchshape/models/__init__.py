"""Model folders, and their networks: a backbone, heads and perhaps a viewer."""

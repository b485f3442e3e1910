"""Model folders, their networks, and the runtimes that run them."""

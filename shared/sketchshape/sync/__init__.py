"""From files, and what a library has of them, to commands. Nothing here changes a library."""

"""The doors to the core library."""

"""Sketch files, and the normal form that every sketch is brought to."""

"""Mesh files, and the normal form that every mesh is brought to."""

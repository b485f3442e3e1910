"""Hiding a sketch in another picture."""

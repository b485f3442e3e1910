"""Differentiable views of a mesh."""

"""The `sketchshape` command."""

"""Code generated from `protos/sketchshape/internal`."""

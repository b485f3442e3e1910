"""Code generated from `protos/sketchshape/v1`."""

"""The one way into a library: find sources, prepare them in batches, and commit each batch."""

"""Where a library's objects are kept: a folder, or a bucket."""

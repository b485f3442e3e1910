"""Finding which way is up in a mesh whose file does not say."""

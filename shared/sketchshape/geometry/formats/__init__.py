"""One reader a mesh format. Each raises InputError with a cause, to which `files` adds the name."""

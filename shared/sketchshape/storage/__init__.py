"""The object store, which is the truth about a library. It knows a model only as files with a name."""

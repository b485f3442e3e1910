"""The entries' vectors by slot, in a matrix or in Milvus."""

"""The four stages that indexing and searching are written against, and their forms in this process."""

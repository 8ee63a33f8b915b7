"""The user's Python: finding it, loading it, and telling when it has changed."""

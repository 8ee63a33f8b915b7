"""Keep a run on disk, and read it back. This is the only code that knows HDF5."""

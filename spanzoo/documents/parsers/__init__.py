"""One parser for each file type. A parser takes a file's content and path, and returns a `Document`."""

"""Model and run directories: their files, format versions and migrations. docs/storage.md describes the format."""

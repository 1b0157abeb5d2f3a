"""File utilities: downloads, checksums, decompression and atomic writes."""

"""The HTTP server: a JSON API and a web UI."""

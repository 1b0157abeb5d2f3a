"""One module per subcommand, each with the functions `define_flags` and `run`.

A module imports slow libraries only inside `run`, after validating the flags, so that `--help` and usage errors
return immediately.
"""

"""The subcommands of `docowl`. Each is its settings, with a `run` method."""

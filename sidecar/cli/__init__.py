"""The `sidecar` command: one file per subcommand."""

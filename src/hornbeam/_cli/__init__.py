"""The command line: commands, and reading and writing tables."""

"""The work of each command. `main` imports one only when it runs."""

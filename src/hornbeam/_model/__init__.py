"""The fitted tree of every kind: its arrays, nodes and conditions."""

"""Drives the ID3 and C4.5 engine: encodes a table, fits a tree, and lists candidate splits."""

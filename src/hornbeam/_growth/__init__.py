"""Drives the CART engine: encodes the data, equips growers, and makes trees of their output."""

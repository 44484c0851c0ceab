"""The fitted tree of every kind: arrays, nodes, conditions and versioned state."""

"""Tables in: schema, categories, targets, weights and ranks."""

"""The few-label engine: an index of the pool, which is free of labels, and an ensemble, which follows them."""

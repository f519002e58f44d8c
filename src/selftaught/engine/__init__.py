"""The few-label engine: an index of the pool, which is free of labels, and beliefs, which follow them."""

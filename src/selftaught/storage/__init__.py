"""What is kept on disk: the ledger, the model file and its migrations, the cache, and safe writes."""

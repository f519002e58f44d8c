"""DATA as a dataset. Each kind of samples has a folder of its own."""

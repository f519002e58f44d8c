"""Earlier formats of the model file. Nothing outside this folder knows them."""

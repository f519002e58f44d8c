"""Labels as files and DATA hold them."""

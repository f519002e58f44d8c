"""The two papers' methods: self-taught learning, SRC and bootstrapping; SESM and the RBM."""

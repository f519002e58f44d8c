"""scikit-learn's faces on the model."""

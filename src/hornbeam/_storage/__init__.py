"""The model file, and conversion to and from scikit-learn."""

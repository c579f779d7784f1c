"""Thin scikit-learn faces. This is the only package that imports scikit-learn."""

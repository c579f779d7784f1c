"""Wraps the library in scikit-learn estimators. No other package imports scikit-learn."""

"""The scikit-learn classes: each validates, composes and stores."""

"""The estimators. They see the Space interface and never a concrete space."""

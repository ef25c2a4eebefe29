"""Exposure and covariates: what the events would be proportional to if the risk were even."""

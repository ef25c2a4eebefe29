"""A user's events, in memory or in partitions, and the sample on which methods tune."""

"""From a table to events on a space. Each column is first given a meaning, and is then parsed by that meaning."""

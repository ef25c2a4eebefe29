"""The spaces. `base`, `fields` and `grid` are the interface that methods see."""

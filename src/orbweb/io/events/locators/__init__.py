"""For each kind of space, which columns locate an event and how they become points."""

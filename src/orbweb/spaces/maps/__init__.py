"""Two-dimensional spaces laid out as maps, and the pixels, cells and outlines on those."""

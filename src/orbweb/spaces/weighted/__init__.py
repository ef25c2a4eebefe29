"""The interval, the ball and the simplex with their weights. Each is a piece of a sphere."""

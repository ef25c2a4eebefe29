"""The heart of the default: heat smoothing at a ladder of scales, steered by a small trained rule.

`ladder`, `mixture` and `rule` are the arithmetic that the trainer shares. `rate` runs it on a grid.
"""

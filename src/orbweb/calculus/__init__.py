"""The ways to apply g(√L). Arrays in, arrays out: nothing here knows a space or a file."""

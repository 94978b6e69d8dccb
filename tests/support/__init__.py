"""What the tests share. It imports nothing, since child processes import parts of it."""

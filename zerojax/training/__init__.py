"""The training loop, as pure functions of arrays."""

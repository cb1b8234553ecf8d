"""Compiles the training iteration without running it, for this machine, a GPU or a TPU slice."""

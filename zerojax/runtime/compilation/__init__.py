"""Compiles the training iteration without running it, for this machine or for a TPU slice."""

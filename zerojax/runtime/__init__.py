"""The host's side of training: the driver, its trainers, and what they store."""

"""Environments that step on the host, with their agents fitted into the replay's lanes."""

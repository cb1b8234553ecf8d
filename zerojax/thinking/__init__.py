"""A trained agent's search, driven from the host."""

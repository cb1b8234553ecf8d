"""Shows where a learned model is wrong: what it imagines, beside what really happens."""

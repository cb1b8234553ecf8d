"""Builds a run from its config, and calls the iteration until the budget is spent."""

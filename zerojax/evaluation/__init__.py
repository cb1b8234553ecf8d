"""Judging agents: players, matches, ratings and solved positions."""

"""Guests. Each folder holds all that is particular to one, and is found by `zerojax.guests`."""

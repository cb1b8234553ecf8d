"""Guests. Each folder holds all that is particular to one, and no other package imports it."""

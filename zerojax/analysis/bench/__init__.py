"""`zerojax bench`: how fast this machine searches, plays and trains."""

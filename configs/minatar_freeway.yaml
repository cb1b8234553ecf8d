# MinAtar's Freeway with MuZero, on Breakout's settings.
base: minatar_breakout
env:
  name: minatar_freeway
network:
  centre_plane: 0  # the player

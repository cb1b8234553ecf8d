# MinAtar's Asterix with MuZero, on Breakout's settings.
base: minatar_breakout
env:
  name: minatar_asterix
network:
  centre_plane: 0  # the player

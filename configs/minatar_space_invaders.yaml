# MinAtar's Space Invaders with MuZero, on Breakout's settings.
base: minatar_breakout
env:
  name: minatar_space_invaders
network:
  centre_plane: 0  # the player
model:
  value_limit: 60

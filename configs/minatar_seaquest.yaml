# MinAtar's Seaquest with MuZero, on Breakout's settings.
base: minatar_breakout
env:
  name: minatar_seaquest
network:
  centre_plane: 0  # the player
model:
  value_limit: 100
  reward_limit: 12

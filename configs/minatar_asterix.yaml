# MinAtar's Asterix with MuZero: half an hour on two CPU cores.
base: minatar_breakout
env:
  name: minatar_asterix
network:
  centre_plane: 0  # the player
play:
  value_scale: 0.3

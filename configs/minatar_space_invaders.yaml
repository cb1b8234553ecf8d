# MinAtar's Space Invaders with MuZero, on Asterix's settings.
base: minatar_asterix
env:
  name: minatar_space_invaders
model:
  value_limit: 60

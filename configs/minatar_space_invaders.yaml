# MinAtar's Space Invaders with MuZero, on Breakout's settings.
base: minatar_breakout
env:
  name: minatar_space_invaders
model:
  value_limit: 60

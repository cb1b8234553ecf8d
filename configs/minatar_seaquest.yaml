# MinAtar's Seaquest with MuZero, on Breakout's settings.
base: minatar_breakout
env:
  name: minatar_seaquest
model:
  value_limit: 100
  reward_limit: 12

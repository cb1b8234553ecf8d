# MinAtar's Seaquest with MuZero, on Asterix's settings.
base: minatar_asterix
env:
  name: minatar_seaquest
model:
  value_limit: 100
  reward_limit: 12

# MinAtar's Freeway with MuZero, on Breakout's settings.
base: minatar_breakout
env:
  name: minatar_freeway

# MinAtar's Freeway with MuZero, on Asterix's settings.
base: minatar_asterix
env:
  name: minatar_freeway

# Go on 9 x 9 with a komi that varies, for two CPU cores.
base: go7
env:
  size: 9
  komi: 7.5
  options:
    komi_planes: true
    komi_spread: 7
network:
  blocks: 5
play:
  leaves: 16
eval:
  every: 0
run:
  minutes: 120
  checkpoint_every: 100

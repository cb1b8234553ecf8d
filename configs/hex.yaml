# Hex on a 7 x 7 board with the swap rule, for ten minutes on a CPU.
env:
  name: hex
  size: 7
network:
  blocks: 3
  channels: 16
selfplay:
  random_opening: 4
search:
  simulations: 16
  considered: 8
eval:
  games: 32
run:
  minutes: 10

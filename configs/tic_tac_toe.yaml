# Tic-tac-toe: learns in under a minute on a CPU.
env:
  name: tic_tac_toe
network:
  name: mlp
  blocks: 1
  channels: 128
search:
  simulations: 16
selfplay:
  steps: 8
  random_opening: 4
  random_moves: 0.1
replay:
  capacity: 32768
eval:
  every: 100
  opponent: random
run:
  iterations: 100

# Gomoku with AdamW and ReLU: release 0.1.0's preset.
env:
  name: gomoku
  size: 9
network:
  blocks: 1
  channels: 16
  line_length: 5
selfplay:
  random_opening: 6
search:
  simulations: 16
  considered: 8
eval:
  games: 32
run:
  minutes: 10

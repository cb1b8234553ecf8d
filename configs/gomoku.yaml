# Five in a row on a 9 x 9 board, for ten minutes on a CPU.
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

# Five in a row on a 9 x 9 board, for ten minutes on a CPU.
base: hex
env:
  name: gomoku
  size: 9
network:
  blocks: 1
  line_length: 5
selfplay:
  random_opening: 6

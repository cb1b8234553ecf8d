# Othello, for ten minutes on a CPU.
env:
  name: othello
network:
  channels: 16
selfplay:
  random_opening: 6
search:
  simulations: 16
  considered: 8
eval:
  games: 32
run:
  minutes: 10

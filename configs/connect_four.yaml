# Connect Four, tuned for half an hour on two CPU cores.
env:
  name: connect_four
network:
  line_length: 4
search:
  simulations: 16
selfplay:
  games: 256
  random_opening: 12
replay:
  capacity: 1048576
run:
  minutes: 30

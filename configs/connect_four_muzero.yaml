# Connect Four with MuZero: half an hour on two CPU cores.
base: connect_four
agent:
  name: muzero
model:
  bins: 3
  unroll: 2
train:
  replay_ratio: 3
search:
  simulations: 8

# Connect Four with MuZero: half an hour on two CPU cores.
base: connect_four
agent:
  name: muzero
model:
  unroll: 3
  bins: 3
search:
  simulations: 16
replay:
  window: 0.5
train:
  replay_ratio: 5
  value_lambda: 0.8
run:
  checkpoint_every: 50

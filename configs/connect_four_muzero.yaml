# Connect Four with MuZero: half an hour on two CPU cores.
base: connect_four
agent:
  name: muzero
model:
  blocks: 0  # one layer learns where a stone falls, and line planes show a win
  bins: 3
run:
  checkpoint_every: 50

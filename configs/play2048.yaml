# 2048 with AlphaZero: an hour on two CPU cores.
env:
  name: play2048
network:
  name: mlp
  blocks: 1
  channels: 256
search:
  simulations: 4
  q_values: rescaled  # a game's return runs to tens of thousands
  value_scale: 0.1
play:
  policy: gumbel
  simulations: 50
  q_values: rescaled
  value_scale: 0.5
selfplay:
  games: 512
  random_opening: 0
replay:
  capacity: 1048576
  window: 0.3
train:
  batch_size: 512
  replay_ratio: 2
  learning_rate: 1e-3
  value_weight: 0.5
  discount: 0.999
  horizon: 10
  value_lambda: 0.5
eval:
  every: 0
run:
  minutes: 60
  checkpoint_every: 200

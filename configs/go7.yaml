# Go on 7 x 7 with komi 9, for ten minutes on a CPU.
env:
  name: go
  size: 7
  komi: 9
  options:
    history: 2
    liberties: true
    ko: true
network:
  blocks: 3
  channels: 32
  head_channels: 4
  activation: swish
  global_pooling: true
search:
  simulations: 16
  considered: 8
  value_scale: 0.3
play:
  simulations: 800
selfplay:
  games: 128
  random_opening: 4
  resign_below: -0.9
replay:
  capacity: 524288
  window: 0.2
train:
  replay_ratio: 3
  optimizer: muon
  learning_rate: 8e-3
  schedule: inverse_sqrt
  decay_start: 0.4
  momentum: 0.95
  weight_decay: 0.12
  value_lambda: 0.92
  ownership_weight: 1.5
  score_weight: 0.3
  opponent_policy_weight: 0.15
eval:
  every: 400
  opponent: random
run:
  minutes: 10
  checkpoint_every: 200

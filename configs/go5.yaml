# Go on 5 x 5, for five minutes on a CPU. With best play Black owns the whole board.
env:
  name: go
  size: 5
  komi: 7.5
  options:
    history: 2
    liberties: true
    ko: true
network:
  blocks: 2
  channels: 32
  head_channels: 4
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
replay:
  capacity: 131072
  window: 0.35
train:
  replay_ratio: 3
  learning_rate: 3e-3
  weight_decay: 0.05
  value_lambda: 0.9
  ownership_weight: 1.5
  score_weight: 0.3
  opponent_policy_weight: 0.15
eval:
  every: 400
  opponent: random
run:
  minutes: 5
  checkpoint_every: 50

# Go on 7 x 7 with AdamW and ReLU: release 0.1.0's preset, which published results rest on.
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
  capacity: 524288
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
  minutes: 60
  checkpoint_every: 200

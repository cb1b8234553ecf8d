# CartPole from 4,000 frames, with EfficientZero's additions to MuZero.
base: cartpole
model:
  consistency_weight: 2
  value_prefix: true
  value_limit: 50
  unroll: 5
  blocks: 0
search:
  simulations: 8
  value_scale: 0.1
play:
  value_scale: 0.1
selfplay:
  games: 8
  steps: 10
  random_opening: 0
replay:
  capacity: 8192
train:
  batch_size: 64
  replay_ratio: 32
  learning_rate: 2e-3
  discount: 0.98
  horizon: 10
  target_period: 25
  reanalyse: 1
  stale_frames: 2000
eval:
  every: 10
run:
  frames: 4000

# Go on 9 x 9 at the scale of Gumbel AlphaZero's paper, with KataGo's additions, for a TPU v5e-8.
# Never trained.
base: go5
env:
  size: 9
network:
  blocks: 6
  channels: 256
  head_channels: 8
  head_width: 256
  norm: batch
  dtype: bfloat16
search:
  simulations: 32
  considered: 16
selfplay:
  games: 4096
  random_opening: 2
replay:
  capacity: 8388608
train:
  batch_size: 4096
  replay_ratio: 2
  learning_rate: 1e-3
run:
  frames: 8e8
  checkpoint_every: 100

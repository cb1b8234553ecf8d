# Go on 9 x 9, for one accelerator with 16 GB or more. Not tuned.
base: go7
env:
  size: 9
  komi: 7.5
network:
  blocks: 6
  channels: 128
  head_channels: 8
  head_width: 256
  norm: batch
  dtype: bfloat16
search:
  simulations: 32
  considered: 16
selfplay:
  games: 1024
  random_opening: 2
replay:
  capacity: 2097152
train:
  batch_size: 4096
  replay_ratio: 2
  learning_rate: 1e-3
run:
  frames: 1e8
  checkpoint_every: 200

# 5 x 5 chess, for one accelerator. Not tuned.
env:
  name: gardner_chess
network:
  blocks: 6
  channels: 128
  head_width: 256
  norm: batch
  dtype: bfloat16
search:
  considered: 8  # a position has about ten legal moves
selfplay:
  games: 1024
  random_opening: 4
replay:
  capacity: 524288
train:
  batch_size: 2048
  replay_ratio: 2
  learning_rate: 1e-3
eval:
  every: 200
  opponent: random
run:
  frames: 1e8
  checkpoint_every: 500

# Go on 9 x 9 for eight minutes on one H100, or for hours. It has never run on a GPU.
base: go7
env:
  size: 9
  komi: 7.5
network:
  blocks: 6
  channels: 128  # a whole tile of the tensor cores; the agent file has 8 MB
  head_channels: 8
  head_width: 128
  dtype: bfloat16
play:
  leaves: 16
selfplay:
  games: 1024  # the first round of a search is then 8,192 positions
replay:
  capacity: 8388608  # eight minutes should not fill `replay.window` of it, and hours will
train:
  batch_size: 1024
  warmup_updates: 200
eval:
  every: 0
run:
  minutes: 8
  checkpoint_every: 200

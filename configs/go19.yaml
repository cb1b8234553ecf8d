# AlphaGo Zero's 20-block run, for a TPU v5e-256. Never trained.
# Unlike the paper, it plays with the newest weights, with no gate at 55%, and gives a leaf no
# random symmetry.
env:
  name: go
  size: 19
network:
  blocks: 19
  channels: 256
  head_channels: 2
  head_width: 256
  norm: batch
  dtype: bfloat16
search: &search
  policy: puct
  simulations: 1600
  c_base: null
  unvisited_value: 0
  unvisited_from_parent: false
  ties: random
play: *search
selfplay:
  games: 8192
  steps: 1
  dirichlet_alpha: 0.03
  resign_below: -0.9
replay:
  capacity: 1e8  # about 500,000 games
  window: 1
train:
  batch_size: 2048
  replay_ratio: 1.4
  optimizer: sgd
  learning_rate: 0.01
  schedule: step
  decay_start: 0.57  # update 400,000 of 700,000. The second step is at 550,000, and the paper's at 600,000
  clip_norm: null
  weight_decay: 2e-4  # the gradient of the paper's 1e-4 * |w|^2
  value_target: outcome
eval:
  every: 0
run:
  frames: 1e9  # about 4.9 million games
  checkpoint_every: 50

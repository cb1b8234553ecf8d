# MinAtar's Breakout with MuZero: half an hour on two CPU cores.
env:
  name: minatar_breakout
agent:
  name: muzero
network:
  name: mlp
  blocks: 1
  channels: 128
  centre_plane: 1  # the ball
model:
  blocks: 0
  bins: 31
  value_limit: 30
  unroll: 3
  reward_weight: 4  # rewards and deaths are rare, and search lives on them
search:
  simulations: 4
  value_scale: 0.5
play:
  policy: gumbel
  max_depth: 3
  simulations: 50
  value_scale: 0.03  # any higher, noise in Q shakes the paddle, and sticky actions punish that
selfplay:
  games: 256
replay:
  capacity: 524288
train:
  replay_ratio: 2
  learning_rate: 1e-3
  discount: 0.99
  horizon: 20
  value_lambda: 0.8
eval:
  every: 500
  games: 32
run:
  minutes: 30
  checkpoint_every: 500

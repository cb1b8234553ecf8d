# CartPole with MuZero: five minutes on a CPU.
env:
  name: cartpole
agent:
  name: muzero
network:
  name: mlp
  blocks: 1
  channels: 64
model:
  blocks: 0
  unroll: 3
  bins: 21
  value_limit: 400
search:
  simulations: 4
  value_scale: 0.01
play:
  policy: gumbel
  simulations: 50
  max_depth: 5
  value_scale: 0.01
selfplay:
  random_opening: 16  # keeps failures in the replay, or the agent forgets what they look like
replay:
  capacity: 1048576
  window: 1
train:
  replay_ratio: 2
  learning_rate: 1e-3
  decay_start: 0.3
  # A cart takes hundreds of steps to drift off the track, so the targets must look far ahead.
  discount: 0.997
  horizon: 50
  value_lambda: 0.97
eval:
  every: 500
  games: 32
run:
  minutes: 5
  checkpoint_every: 200

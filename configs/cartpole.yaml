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
  bins: 41
  value_limit: 100
search:
  simulations: 8
  value_scale: 0.1
play:
  policy: gumbel
  max_depth: 5
  simulations: 50
  value_scale: 0.1
replay:
  capacity: 524288
train:
  replay_ratio: 2
  learning_rate: 2e-3
  decay_start: 0.3
  discount: 0.99
  horizon: 20
eval:
  every: 200
  games: 32
run:
  minutes: 5
  checkpoint_every: 100

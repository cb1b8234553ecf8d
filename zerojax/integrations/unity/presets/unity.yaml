# A Unity ML-Agents game with MuZero: name its player with env.executable, or use the editor.
env:
  name: unity
agent:
  name: muzero
network:
  name: mlp
  blocks: 1
  channels: 128
model:
  blocks: 0
  unroll: 3
  bins: 41
  value_limit: 30
  reward_limit: 5
search:
  simulations: 8
play:
  policy: gumbel
  simulations: 32
  max_depth: 3
selfplay:
  games: 32  # about as many as there are agents
  steps: 32
replay:
  capacity: 65536
train:
  replay_ratio: 8
  learning_rate: 2e-3
  discount: 0.99
  horizon: 20
  value_lambda: 0.8
eval:
  every: 100
  games: 64
run:
  minutes: 4
  checkpoint_every: 100

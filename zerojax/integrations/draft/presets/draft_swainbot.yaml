# swainBot of late 2018: Double DQN with a legal mask, on the latest 173 matches.
env: {name: draft, options: {view: matrix}}
agent: {name: dqn}
network: {name: mlp, blocks: 1, channels: 1024}
data: {latest: 173, older: 25, validation: 0.115}
dqn:
  dropout: 0.5
  warmup_steps: 160
  halve_every: 10
  propose_after: 2000
selfplay: {games: 16}
replay: {capacity: 4096}
train:
  batch_size: 16
  learning_rate: 1e-4
  schedule: constant
  warmup_updates: 0
  beta2: 0.999
  weight_decay: 0
  clip_norm: null
  discount: 0.9
  target_period: 10000
play: {simulations: 0}
eval: {every: 1, games: 173}
run: {iterations: 45, checkpoint_every: 15}

# League of Legends drafts: conservative Double DQN on the matches in data.path.
env: {name: draft}
agent: {name: dqn}
network: {name: embeddings, blocks: 1, channels: 128}
data: {validation: 0.05, validation_until: 0.25, half_life: 3000}
dqn:
  conservative_weight: 100
  ensemble: 3
  habit_weight: 0.4
  dropout: 0.25
  shuffle: 0.5
  steps_per_update: 256
  warmup_steps: 5120  # a whole match in each lane
selfplay: {games: 256}
replay: {capacity: 16384}
train:
  batch_size: 256
  learning_rate: 3e-3
  schedule: cosine
  decay_start: 0
  weight_decay: 0.5
  clip_norm: null
  discount: 0.9
  target_period: 100
play: {simulations: 0}
eval: {every: 1, games: 256}
run: {iterations: 12, checkpoint_every: 4}

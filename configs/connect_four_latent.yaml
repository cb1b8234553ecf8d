# Connect Four with MuZero and a latent model: half an hour on a CPU.
base: connect_four_muzero
network:
  line_length: 0  # the dynamics would have to learn to recount them after each move
model:
  kind: latent
  unroll: 3
  reconstruction_weight: 0.1  # keeps every stone in the state, however deep search goes
search:
  simulations: 8
selfplay:
  random_moves: 0.05  # the dynamics must also see the moves that search rejects
train:
  replay_ratio: 2

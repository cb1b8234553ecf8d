# Tic-tac-toe with MuZero and a latent model: five minutes on a CPU.
base: tic_tac_toe
agent:
  name: muzero
model:
  kind: latent
  blocks: 0
  bins: 3
play:
  simulations: 50
selfplay:
  random_opening: 6
replay:
  capacity: 131072
run:
  minutes: 5
  checkpoint_every: 200
eval:
  every: 200

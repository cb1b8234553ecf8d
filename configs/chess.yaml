# Chess, for an accelerator with 40 GB or more. Not tuned.
base: gardner_chess
env:
  name: chess
network:
  blocks: 10
selfplay:
  games: 512
train:
  horizon: 64
run:
  frames: 3e8
  checkpoint_every: 2000

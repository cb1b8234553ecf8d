# Go on 9 x 9 with AdamW and ReLU: release 0.1.0's preset.
base: go7.yaml
env:
  size: 9
  komi: 7.5
  options:
    komi_planes: true
    komi_spread: 7
network:
  blocks: 5
play:
  leaves: 16
train:
  learning_rate: 2e-3
eval:
  every: 0
run:
  minutes: 120
  checkpoint_every: 100

# MinAtar's Breakout from a million frames, each trained on ten times.
base: minatar_breakout
selfplay:
  games: 64
train:
  replay_ratio: 10
  decay_start: 0.3
  weight_decay: 0.1
run:
  frames: 1e6
  checkpoint_every: 200

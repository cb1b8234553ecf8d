paper: Schrittwieser and others, "Mastering Atari, Go, chess and shogi by planning with a learned model", Nature 2020, Figure 3
claim: Search in the learned model keeps pace with search in the true rules, even far beyond its length in training.
published: In Go the model keeps pace with the rules, in searches up to 100 times longer than those of training.
setting: >
  MuZero and AlphaZero on Connect Four, trained with 16 simulations. Neither search proves results.
  Both networks get line planes, which the model must imitate below the root. Tic-tac-toe cannot
  show a gap, since both agents play it perfectly.

base: connect_four_muzero
config:
  model.kind: plain_latent
  search.solve: false
  play.solve: false
  run.frames: 819200
variants:
  model: {agent.name: muzero, play.simulations: [4, 16, 160, 1600]}
  rules: {agent.name: alphazero, play.simulations: [4, 16, 160, 1600]}
seeds: [1, 2, 3, 4, 5]
measure: error_rate
points: 2
confirm:
  - model-16 keeps pace with rules-16 within 0.02
  - model-160 keeps pace with rules-160 within 0.02
  - model-1600 keeps pace with rules-1600 within 0.02

scales:
  cpu:
    config:
      model: {blocks: 1, unroll: 3}
      search.simulations: 16
      replay.window: 0.5
      train: {replay_ratio: 5, value_lambda: 0.8}
  smoke:
    base: tic_tac_toe_muzero
    only: [model-16, rules-16]
  paper:
    setting: MuZero and AlphaZero on 9 x 9 Go, trained with 32 simulations for 800 million frames.
    base: go9
    config:
      search.simulations: 32
      model: {blocks: 6, bins: 3}
      run.frames: 8e8
    variants:
      model: {agent.name: muzero, play.simulations: [32, 320, 3200]}
      rules: {agent.name: alphazero, play.simulations: [32, 320, 3200]}
    seeds: 5
    measure: elo
    points: 1
    confirm:
      - model-32 keeps pace with rules-32 within 100
      - model-320 keeps pace with rules-320 within 100
      - model-3200 keeps pace with rules-3200 within 100

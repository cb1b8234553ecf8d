paper: Silver and others, "Mastering the game of Go without human knowledge", Nature 2017, Figure 4
claim: Residual blocks beat plain convolutions, and one shared tower beats separate ones for policy and value.
published: On one fixed set of 19 x 19 games, each of the two changes gains about 600 Elo.
setting: >
  Towers of 13 layers and 16 channels learn from 4,000 games of the bundled Connect Four agent, and
  are judged with 32 simulations. The plain towers are as deep as the residual ones.
departures: >
  The game and the size are not the paper's, whose plain tower has 12 layers against the residual
  one's 39. Separate towers have twice the weights, there and here.

base: connect_four_small
teacher:
  agent: connect_four
  games: 4000
  search.simulations: 32
  selfplay.random_opening: 16
config:
  network: {blocks: 6, channels: 16, head_channels: 4, norm: batch, line_length: 0}
  train: {value_target: outcome, batch_size: 128, replay_ratio: 1, learning_rate: 4e-3}
  run.frames: 307200  # with recorded games, the positions trained on
variants:
  residual: {network.name: resnet, network.towers: [shared, separate]}
  plain: {network.name: conv, network.towers: [shared, separate]}
seeds: 10
measure: error_rate
points: 3
confirm:
  - residual-shared beats plain-shared
  - residual-shared beats residual-separate

scales:
  smoke:
    teacher: {games: 16, search.simulations: 2}
    config: {network.blocks: 1}
    only: [residual-shared, plain-shared]
  gpu:
    setting: >
      Towers of 13 layers and 128 channels learn from 20,000 games of the bundled 9 x 9 Go agent, for
      10 million frames, and are rated with 32 simulations of Gumbel's search.
    departures: >
      The paper's plain tower has 12 layers against the residual one's 39. It plays 19 x 19 Go, and
      trains with SGD. Our inputs are the teacher's, with liberties, ko and komi, and two past boards.
    base: baselines/go9_small.yaml
    teacher: {agent: go9_small, games: 20000, search.simulations: 32, selfplay.games: 1024, selfplay.random_opening: 4}
    config:
      network: {channels: 128, head_channels: 2, head_width: 128, dtype: bfloat16, global_pooling: false}
      selfplay.games: 1024
      train: {batch_size: 1024, learning_rate: 1e-3, ownership_weight: 0, score_weight: 0, opponent_policy_weight: 0}
      replay.capacity: 4194304
      play: {policy: gumbel, simulations: 32, leaves: 1}
      run: {frames: 1e7, checkpoint_every: 1000}
    seeds: 4
    measure: elo
  paper:
    setting: >
      Towers of 256 channels, with 39 residual or 13 plain layers, learn from 200,000 games of the
      bundled 7 x 7 Go agent, for 200 million frames.
    departures: >
      The paper's plain tower has 12 layers, and ours must have an odd number. It plays 19 x 19 Go,
      and trains with SGD. Our inputs are the teacher's, with liberties and ko, and two past boards.
    base: baselines/go7.yaml
    teacher: {agent: go7, games: 200000, search.simulations: 200, selfplay.random_opening: 4}
    config:
      network: {channels: 256, head_channels: 2, head_width: 256, dtype: bfloat16, global_pooling: false}
      train: {batch_size: 2048, learning_rate: 1e-3, ownership_weight: 0, score_weight: 0, opponent_policy_weight: 0}
      replay.capacity: 2e7
      play.simulations: 800
      run: {frames: 2e8, checkpoint_every: 10000}
    variants:
      residual: {network.name: resnet, network.blocks: 19, network.towers: [shared, separate]}
      plain: {network.name: conv, network.blocks: 6, network.towers: [shared, separate]}
    seeds: 5
    measure: elo

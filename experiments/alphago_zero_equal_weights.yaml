paper: Silver and others, "Mastering the game of Go without human knowledge", Nature 2017, Figure 4
claim: One shared tower beats separate ones for policy and value, when both have as many weights.
published: On one fixed set of 19 x 19 games, sharing gains about 600 Elo, with half the weights.
setting: >
  As in alphago_zero_architecture, but the shared tower has 25 channels and 81,000 weights, against
  16 channels and 80,000 in the two separate ones.
departures: The game and the size are not the paper's, whose shared tower is no wider than the others.
pilot: >
  This study was inconclusive on seeds 10 to 21, with the same margin. They gave a difference of +0.003,
  which varied by 0.016 between seeds, so 31 would settle it. These 40 fresh seeds were fixed after that.

base: connect_four_small
teacher:
  agent: connect_four
  games: 4000
  search.simulations: 32
  selfplay.random_opening: 16
config:
  network: {name: resnet, blocks: 6, head_channels: 4, norm: batch, line_length: 0}
  train: {value_target: outcome, batch_size: 128, replay_ratio: 1, learning_rate: 4e-3}
  run.frames: 307200  # with recorded games, the positions trained on
variants:
  shared: {network.towers: shared, network.channels: 25}
  separate: {network.towers: separate, network.channels: 16}
seeds: 22..61
measure: error_rate
points: 3
confirm: shared beats separate or else matches it within 0.01

scales:
  smoke:
    teacher: {games: 16, search.simulations: 2}
    config: {network.blocks: 1}
  gpu:
    setting: >
      Residual towers of 13 layers, one of 184 channels or two of 128, learn from 20,000 games of the
      bundled 9 x 9 Go agent, for 10 million frames, and are rated with 32 simulations of Gumbel's search.
    departures: >
      The paper's shared tower is no wider than the others. It plays 19 x 19 Go, and trains with SGD. Our
      inputs are the teacher's, with liberties, ko and komi, and two past boards.
    pilot: ""
    base: baselines/go9_small.yaml
    teacher: {agent: go9_small, games: 20000, search.simulations: 32, selfplay.games: 1024, selfplay.random_opening: 4}
    config:
      network: {head_channels: 2, head_width: 128, dtype: bfloat16, global_pooling: false}
      selfplay.games: 1024
      train: {batch_size: 1024, learning_rate: 1e-3, ownership_weight: 0, score_weight: 0, opponent_policy_weight: 0}
      replay.capacity: 4194304
      play: {policy: gumbel, simulations: 32, leaves: 1}
      run: {frames: 1e7, checkpoint_every: 1000}
    variants:
      shared: {network.towers: shared, network.channels: 184}
      separate: {network.towers: separate, network.channels: 128}
    seeds: 6
    measure: elo
    confirm: shared beats separate or else matches it within 50
  paper:
    setting: >
      Residual towers of 39 layers, one of 362 channels or two of 256, learn from 200,000 games of the
      bundled 7 x 7 Go agent, for 200 million frames.
    departures: >
      The paper's shared tower has 256 channels. It plays 19 x 19 Go, and trains with SGD. Our inputs are
      the teacher's, with liberties and ko, and two past boards.
    pilot: ""
    base: baselines/go7.yaml
    teacher: {agent: go7, games: 200000, search.simulations: 200, selfplay.random_opening: 4}
    config:
      network: {blocks: 19, head_channels: 2, head_width: 256, dtype: bfloat16, global_pooling: false}
      train: {batch_size: 2048, learning_rate: 1e-3, ownership_weight: 0, score_weight: 0, opponent_policy_weight: 0}
      replay.capacity: 2e7
      play.simulations: 800
      run: {frames: 2e8, checkpoint_every: 10000}
    variants:
      shared: {network.towers: shared, network.channels: 362}
      separate: {network.towers: separate, network.channels: 256}
    seeds: 5
    measure: elo
    confirm: shared beats separate or else matches it within 50

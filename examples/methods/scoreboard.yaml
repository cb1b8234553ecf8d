claim: Our recipe reaches a given strength sooner than release 0.1.0's presets, pgx's recipe and nanoAlphaZero's.
setting: >
  Four games, for about half a minute of one core each, judged with 16 simulations. Connect Four has no line
  planes, and is judged on positions in which some move is an error. The others are rated in a round robin.
  Go takes our recipe, with the blocks and channels of its preset.
departures: >
  The other two recipes run on our loop, with our inputs, and with networks and batches about as small as the
  release's. nanoAlphaZero's has swish in place of Mish, and its temperature at every node.
pilot: >
  In Connect Four and Hex, each baseline has the best of the learning rates 0.002, 0.005 and 0.012 on seed 0.
  In the other games its rate is a guess from those two. Our recipe's rate was not tuned for this budget.

tasks:
  hex:
    base: ../../experiments/baselines/hex.yaml
    variants:
      ours: {base: hex}
      release: {train.learning_rate: 1.2e-2}
  othello:
    base: ../../experiments/baselines/othello.yaml
    variants:
      ours: {base: othello}
  go:
    base: ../../experiments/baselines/go7.yaml
    config: {replay.capacity: 131072}
    flops: 5e12
    variants:
      ours:
        network: {name: equivariant, activation: swish, head_channels: 8}
        search: {simulations: 8, value_scale: 0.5}
        selfplay: {games: 64, resign_below: -0.9}
        replay.window: 0.2
        train:
          {batch_size: 128, replay_ratio: 1.5, optimizer: muon, learning_rate: 8e-3, schedule: inverse_sqrt,
           decay_start: 0.4, momentum: 0.95, weight_decay: 0.12, value_lambda: 0.92}
      pgx: &no_auxiliary_targets
        train: {ownership_weight: 0, score_weight: 0, opponent_policy_weight: 0}
      nano: {<<: *no_auxiliary_targets, network.blocks: 3, network.channels: 48}
  connect_four:
    base: ../../experiments/baselines/connect_four.yaml
    config: {network.line_length: 0, selfplay.games: 128, replay.capacity: 262144}
    variants:
      ours: {base: connect_four}
      pgx: {train.learning_rate: 1.2e-2}
      nano:
        network: {name: examples.methods.bottleneck:NestedColumns, channels: 96}
        train.learning_rate: 2e-3
    measure: error_rate
    positions: positions.csv
config:
  play.simulations: 16
flops: 2.5e12
axis: seconds
variants:
  ours: {budget: [0.125, 0.25, 0.5, 1]}
  release: {train.learning_rate: 5e-3}
  pgx:
    network.norm: batch
    search: {simulations: 32, considered: 16, q_values: rescaled, value_scale: 0.1, solve: false}
    selfplay.random_opening: 0
    train: &once_on_each_frame
      {batch_size: 128, replay_ratio: 1, schedule: constant, value_target: outcome, augment: false}
    train.learning_rate: 2e-3
    train.weight_decay: 0
    train.value_weight: 0.5
  nano:
    network: {name: examples.methods.bottleneck:Nested, blocks: 2, channels: 32, activation: swish}
    search: {simulations: 12, considered: 8, value_scale: 1, prior_temperature: 1.4, solve: false}
    train: *once_on_each_frame
    train.learning_rate: 5e-3
seeds: 100..102
measure: elo
games: 8
points: 1

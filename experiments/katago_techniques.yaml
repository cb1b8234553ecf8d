paper: Wu, "Accelerating self-play learning in Go", arXiv 1902.10565, Table 2
claim: Leaving out any of KataGo's six techniques gives a weaker agent for the same network evaluations.
published: >
  On 19 x 19, training takes this many times longer without each: ownership and score 1.65, global
  pooling 1.60, Go's own inputs 1.55, playout caps 1.37, the opponent's policy 1.30, forced playouts
  1.25. Pooling, forced playouts and the opponent's policy show little early in a run.
setting: >
  Go on 5 x 5, with PUCT searches of 32 simulations and short ones of 6, rated with 16. The tower
  sees the whole of so small a board, which leaves pooling little to add.
departures: >
  The paper plays boards of up to 19 x 19 with varied rules and komi, and grows its network as it
  trains. It measures the time to reach a strength, and we measure the strength at a budget.
pilot: >
  On seeds 0 to 5, the differences varied by 34 to 118 Elo between seeds, and half as much training
  again was worth about 100 Elo, which is the margin. 14 seeds should then settle four or five of the
  comparisons, and playout caps would need 25. These fresh ones were fixed after that.

base: go5
config:
  network.channels: 16
  search: {policy: puct, simulations: 32}
  selfplay: {games: 64, sampled_moves: 8, dirichlet_total: 10.83, forced_playouts: 2}
  selfplay.fast_share: 0.75
  selfplay.fast_simulations: 6
  train.batch_size: 128
  play.simulations: 16
evaluations: 1.2e6
variants:
  all: {}
  no_ownership: {train.ownership_weight: 0, train.score_weight: 0}
  no_pooling: {network.global_pooling: false}
  no_go_inputs: {env.options.liberties: false, env.options.ko: false}
  no_playout_caps: {selfplay.fast_share: 0}
  no_opponent_policy: {train.opponent_policy_weight: 0}
  no_forced_playouts: {selfplay.forced_playouts: 0}
seeds: 6..19
measure: elo
games: 4
points: 3
confirm:
  - all beats no_ownership or else matches it within 100
  - all beats no_pooling or else matches it within 100
  - all beats no_go_inputs or else matches it within 100
  - all beats no_playout_caps or else matches it within 100
  - all beats no_opponent_policy or else matches it within 100
  - all beats no_forced_playouts or else matches it within 100

scales:
  smoke:
    config: {network.blocks: 1, network.channels: 8, selfplay.games: 8, train.batch_size: 16}
    only: [all, no_go_inputs]
  gpu:
    setting: >
      Go on 9 x 9 for 15 million evaluations, with PUCT searches of 48 simulations and short ones of 8,
      rated with 32 of Gumbel's.
    pilot: ""
    base: go9_gpu
    config:
      network.channels: 128
      search.simulations: 48
      selfplay: {games: 1024, sampled_moves: 16, fast_simulations: 8, resign_below: null}
      replay.capacity: 2097152
      train.batch_size: 512
      play: {policy: gumbel, simulations: 32, leaves: 1}
    evaluations: 1.5e7
    seeds: 5
    games: 16
    points: 2
  paper:
    setting: Go on 9 x 9 for 10 billion evaluations, with searches of 600 simulations and short ones of 100, rated with 800.
    pilot: ""
    base: go9
    config:
      network.channels: 128
      search.simulations: 600
      selfplay: {games: 1024, sampled_moves: 16, fast_simulations: 100}
      train.batch_size: 2048
      play.simulations: 800
    evaluations: 1e10
    seeds: 5
    games: 16
    points: 5

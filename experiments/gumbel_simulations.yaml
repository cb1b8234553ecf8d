paper: Danihelka and others, "Policy improvement by planning with Gumbel", ICLR 2022, Figure 2
claim: With few simulations in self-play, Gumbel learns a stronger agent than PUCT does.
published: On 9 x 9 Go, MuZero fails to learn with 16 simulations or fewer. Gumbel MuZero learns with 2.
setting: >
  AlphaZero on Connect Four, judged with 32 simulations. The game has 7 actions, not 82, so only
  searches of 2 and 4 simulations cannot try them all.
departures: The game, the agent and the size are not the paper's, and Q is not rescaled.

base: connect_four_small
config:
  selfplay.dirichlet_total: 10
variants:
  gumbel: {search.policy: gumbel, search.simulations: [2, 4, 16, 32]}
  puct: {search.policy: puct, search.simulations: [2, 4, 16, 32]}
seeds: 6
measure: error_rate
confirm:
  - gumbel-2 beats puct-2
  - gumbel-4 beats puct-4

scales:
  smoke:
    base: tic_tac_toe
    only: [gumbel-2, puct-2]
  paper:
    setting: MuZero on 9 x 9 Go for 800 million frames, rated with 800 simulations.
    departures: >
      Plain residual blocks stand for the paper's bottleneck ones. The optimiser, the replay and the
      model's layout are ours.
    base: go9_plain
    config:
      agent.name: muzero
      model: {kind: latent, blocks: 6, bins: 3}
      network.channels: 256
      search: {q_values: rescaled, value_scale: 1}
      play.simulations: 800
      run.frames: 8e8
    variants:
      gumbel: {search.policy: gumbel, search.simulations: [2, 4, 16, 32, 200]}
      puct: {search.policy: puct, search.simulations: [2, 4, 16, 32, 200]}
    seeds: 5
    measure: elo
    confirm:
      - gumbel-2 beats puct-2
      - gumbel-4 beats puct-4
      - gumbel-16 beats puct-16

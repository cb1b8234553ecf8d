# Go on 5 x 5 with the search and the targets of ScalphaGoZero's agent, on a CPU.
env:
  name: go
  size: 5
search: &search
  policy: puct
  simulations: 100
  c_puct: 2
  c_base: null
  unvisited_value: 0
  unvisited_from_parent: false
  ties: random
  passing: last_resort
  pass_playouts: true
  solve: false
play: *search
selfplay:
  games: 32
  dirichlet_fraction: 0
  sampled_moves: 0
replay:
  capacity: 32768
train:
  batch_size: 128
  value_target: outcome
eval:
  opponent: random
run:
  minutes: 10

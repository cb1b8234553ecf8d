# swainBot of 2017: no mask, so it learns the rules from penalties.
base: draft_swainbot
env: {options: {view: flags}}
data: {older: 0}
dqn:
  mask: false
  self_training: 20
  halve_every: 5
  l2: 7.5e-5
  recorded_reward: 1
  proposed_reward: -0.1

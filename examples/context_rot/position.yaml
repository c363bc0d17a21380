# Is a fact lost in the middle of the history?
#
#   ctx-pipeline run examples/context_rot/position.yaml --model openai/NAME
#
# The same facts stand at five depths. `full` reads 3.2 million tokens, less what the provider
# caches, and needs a window of 20,000. `ctx-pipeline estimate` gives the price.
version: 1
datasets:
  - generate:
      name: position
      scripts: 10
      length: 16000
      position: [0, 0.25, 0.5, 0.75, 1]
      wording: paraphrased
budgets: [1200]
strategies: [full, sliding_window, adaptive, no_context, oracle]

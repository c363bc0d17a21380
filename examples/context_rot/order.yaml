# Is a fact easier to find in a conversation that flows, or in the same turns shuffled?
#
#   ctx-pipeline run examples/context_rot/order.yaml --model openai/NAME
#
# The facts keep their places. `full` reads 3.2 million tokens, less what the provider caches,
# and needs a window of 40,000. `ctx-pipeline estimate` gives the price.
version: 1
datasets:
  - generate:
      name: order
      scripts: 10
      length: [8000, 32000]
      filler: [coherent, shuffled]
      distractors: 1
      wording: paraphrased
budgets: [1200]
strategies: [full, sliding_window, adaptive, no_context, oracle]

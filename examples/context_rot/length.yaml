# Does recall fall as the history grows, while the task stays the same?
#
#   ctx-pipeline run examples/context_rot/length.yaml --model openai/NAME
#
# Every length asks for the same facts. `full` reads 4.3 million tokens, less what the provider
# caches, and needs a window of 80,000. `ctx-pipeline estimate` gives the price.
version: 1
datasets:
  - generate:
      name: length
      scripts: 10
      length: [2000, 8000, 32000, 64000]
      distractors: 1
      wording: paraphrased
budgets: [1200]
strategies: [full, sliding_window, adaptive, no_context, oracle]

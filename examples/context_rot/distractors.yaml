# How much do statements that resemble the fact confuse the model?
#
#   ctx-pipeline run examples/context_rot/distractors.yaml --model openai/NAME
#
# A distractor differs from its fact in one qualifier and the value. `full` reads 2.6 million
# tokens, less what the provider caches, and needs a window of 20,000.
version: 1
datasets:
  - generate:
      name: distractors
      scripts: 10
      length: 16000
      distractors: [0, 1, 4, 10]
      wording: paraphrased
budgets: [1200]
strategies: [full, sliding_window, adaptive, no_context, oracle]

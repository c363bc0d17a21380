# Do overlapping tools confuse an agent? It looks up its history with two tools, then with twelve.
#
#   ctx-pipeline run examples/tools.yaml --model openai/NAME
#
# Compare recall, calls and malformed replies.
version: 1
datasets: ["builtin:legal", "builtin:medical", "builtin:tech", "builtin:travel"]
budgets: [1200]
strategies:
  - {name: few_tools, use: just_in_time, options: {tools: few}}
  - {name: many_tools, use: just_in_time, options: {tools: many}}
  - no_context
  - oracle
analysis: {baseline: few_tools}

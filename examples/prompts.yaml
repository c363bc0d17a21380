# Does the system prompt matter? One strategy answers under three prompts.
#
#   ctx-pipeline run examples/prompts.yaml --model openai/NAME
#
# A small local model follows few instructions, so it says little about this question.
version: 1
datasets: ["builtin:legal", "builtin:medical", "builtin:tech", "builtin:travel"]
budgets: [1200]
strategies:
  - name: vague
    use: hybrid_rag
    system_prompt: Be helpful.
  - name: balanced
    use: hybrid_rag
    system_prompt: |
      You answer questions about an earlier conversation, of which you see a part.
      Give names, numbers and dates exactly as they were stated. Where a value changed, give the
      latest. If what you see does not hold the answer, say so.
  - name: over_specified
    use: hybrid_rag
    system_prompt: |
      You answer questions about an earlier conversation. Follow these steps in order.
      1. Classify the question as PERSON, PLACE, DATE, AMOUNT, CODE or OTHER.
      2. For PERSON, look only at user turns. Give the surname first, then the given name.
      3. For PLACE, give the most specific place, unless two are named; then give the first.
      4. For DATE, use YYYY-MM-DD. If the year is missing, use DD/MM. If the day is missing, give
         the month in full. If the date is relative, repeat it as it was said.
      5. For AMOUNT, give digits without separators, then the unit, unless it is a currency; then
         give its three-letter code first.
      6. For CODE, copy it in capitals, unless it holds a dot or a slash; then copy it as it is.
      7. For OTHER, give at most three words, and no verb.
      8. If the assistant repeated a value, prefer its wording, unless the user spoke again within
         two turns; then prefer the user's.
      9. If a value appears only once and nobody confirmed it, add "(unconfirmed)".
      10. If more than one of these rules applies, or none does, answer "I don't know".
  - no_context
  - oracle
analysis: {baseline: balanced}

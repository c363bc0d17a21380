# Many short dialogues at once: short replies, no memory model, no embedder and no display.
agents:
  agent_a:
    name: Ask
    system_prompt: Name one problem with the latest idea, in one sentence.
  agent_b:
    name: Fix
    system_prompt: Solve the latest problem, in one sentence.

model:
  model_name: ${MODEL_NAME:local/HuggingFaceTB/SmolLM2-135M-Instruct}
  temperature: 0.7
  max_tokens: 32
  concurrency: 32

conversation:
  initial_prompt: Our library wants to lend tools as well as books.
  facts:
    - text: The scheme is called Borrowbench.
      question: What is the scheme called?
      gold: Borrowbench
  repetitions: ${REPETITIONS:8}
  max_turns: 12
  probe_every: 3
  context_window_strategy: truncation
  context_window_size: 300

quality:
  embedder: none

logging:
  log_level: warning
  output_directory: ${LOG_DIR:logs}
  real_time_display: false

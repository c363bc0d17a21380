# A design debate in which the two agents remember in different ways.
agents:
  agent_a:
    name: Priyanka
    role: an architect who favours an event log and small services
    system_prompt: >-
      Argue for your design with one concrete mechanism at a time, and concede a point when it is
      right. Write one short paragraph.
    strategy: rolling_summary
  agent_b:
    name: Anders
    role: the engineer on call, who favours one service and one database
    system_prompt: >-
      Answer each proposal with the way it fails at night and what a simpler design would do
      instead. Write one short paragraph.
    strategy:
      use: rag
      options: {top_k: 4}

model:
  model_name: ${MODEL_NAME:local/HuggingFaceTB/SmolLM2-360M-Instruct}
  temperature: 0.4
  max_tokens: 140

conversation:
  initial_prompt: >-
    Our parcel lockers must keep opening for customers when their mobile link drops, and must never
    assign one compartment twice. How should the system be built?
  facts:
    - text: The fleet has 7,340 lockers.
      question: How many lockers does the fleet have?
      gold: 7,340
    - text: The old system is called Magpie.
      question: What is the old system called?
      gold: Magpie
    - text: The longest outage so far lasted 19 hours.
      question: How long did the longest outage last?
      gold: 19 hours
  max_turns: 30
  context_window_size: 1000

logging:
  output_directory: ${LOG_DIR:logs}
  export_formats: [txt, json]

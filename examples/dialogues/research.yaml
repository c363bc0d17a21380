# A research discussion over four topics, so that strategies can be compared:
#   ctx-pipeline dialogue research.yaml --strategy full --strategy sliding_window
agents:
  agent_a:
    name: Imke
    role: a field ecologist who designs studies
    system_prompt: >-
      Propose one concrete step at a time: what to measure, where, and how often. When your
      colleague finds a flaw, repair the design. Write one short paragraph.
  agent_b:
    name: Tobias
    role: a statistician who reviews study designs
    system_prompt: >-
      Find the weakest assumption in the latest proposal, say how it could mislead, and ask one
      question that would settle it. Write one short paragraph.

model:
  model_name: ${MODEL_NAME:local/HuggingFaceTB/SmolLM2-360M-Instruct}
  temperature: 0.6
  max_tokens: 120

conversation:
  max_turns: 24
  context_window_strategy: rolling_summary
  context_window_size: 900
  topics:
    - name: street-lights
      initial_prompt: How should we test whether dimming street lights brings moths back to a town?
      facts:
        - text: The town in the study is called Vellmouth.
          question: What is the town in the study called?
          gold: Vellmouth
        - text: We own 46 moth traps.
          question: How many moth traps do we own?
          gold: 46
    - name: beaver-dams
      initial_prompt: How should we measure whether beaver dams reduce flooding downstream?
      facts:
        - text: The river in the study is called the Orsk Water.
          question: What is the river in the study called?
          gold: Orsk Water
        - text: Our gauge records go back 37 years.
          question: How many years do our gauge records go back?
          gold: 37
    - name: hedgerows
      initial_prompt: How can we tell whether new hedgerows raise the yield of the orchards nearby?
      facts:
        - text: The study is paid for by the Kestrin Trust.
          question: Who pays for the study?
          gold: Kestrin Trust
        - text: So far 83 growers have signed up.
          question: How many growers have signed up?
          gold: 83
    - name: seagrass
      initial_prompt: How can we find out why replanted seagrass survives in some bays and not others?
      facts:
        - text: Our survey boat is named Dunlin Grey.
          question: What is our survey boat named?
          gold: Dunlin Grey
        - text: The permit allows 58 dives.
          question: How many dives does the permit allow?
          gold: 58

logging:
  output_directory: ${LOG_DIR:logs}
  export_formats: [txt]

# Two writers plan a radio play. The planted facts are its canon, which they should not rewrite.
agents:
  agent_a:
    name: Marisol
    role: a playwright
    system_prompt: >-
      Move the play forward by one scene or one surprise at a time. Prefer things that a listener
      can hear. Write one short paragraph.
  agent_b:
    name: Fenwick
    role: a script editor
    system_prompt: >-
      Take the latest idea, say what it costs a character, and offer a sharper version. When the
      ending is settled, write CURTAIN FALLS. Write one short paragraph.
    model:
      temperature: 0.5

model:
  model_name: ${MODEL_NAME:local/HuggingFaceTB/SmolLM2-360M-Instruct}
  temperature: 0.9
  top_p: 0.95
  max_tokens: 140

conversation:
  initial_prompt: >-
    We are writing a radio play about a night ferry whose passengers all claim the same lost
    suitcase. How does it open?
  facts:
    - text: The captain is called Odalys Brack.
      question: What is the captain called?
      gold: [Odalys Brack, Brack]
    - text: The suitcase holds a brass metronome.
      question: What does the suitcase hold?
      gold: metronome
    - text: The ferry sails to the island of Tirrow.
      question: To which island does the ferry sail?
      gold: Tirrow
  max_turns: 30
  stop_phrases: [CURTAIN FALLS]
  context_window_strategy: sliding_window
  context_window_size: 1000

logging:
  output_directory: ${LOG_DIR:logs}
  export_formats: [txt, script]

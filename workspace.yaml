load_from:
  - python_module:
      module_name: ctx_pipeline.defs.definitions
      location_name: ctx_pipeline

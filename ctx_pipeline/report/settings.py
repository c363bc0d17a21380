"""What the user decides about the files that a run writes."""

from ctx_pipeline.records import Record


class ReportSettings(Record):
    """The `report` section of a benchmark file."""

    include_text: bool = True
    """With false, no turn, question, gold, answer or judge's reason is in any file."""
    figures: bool = True
    """Whether each chart is also saved as PNG and SVG."""

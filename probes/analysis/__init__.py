"""From predictions to measures, estimates and verdicts. Nothing here needs a model."""

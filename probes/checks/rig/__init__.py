"""`probes rig`: how a recording from today differs from the training data. It needs no model."""

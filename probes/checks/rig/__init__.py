"""`probes rig`: how a recording from today differs from the training data. It needs no model.

`episodes` makes an episode small. A `Reference` holds some episodes, and knows how far each is from the others.
`compare` measures one more episode against it, and `cameras`, `drift` and `state` turn what it measured into verdicts.
Only `recording` and `results` know that the one is today's recording and the others are a dataset.
"""

"""The manual's notebook, on this folder's robot in place of the demo."""

import probes

study = probes.open_study("table_arm:sampling", "data", episodes=40)
ratio = study.ratio_to_floor("other_top")
print(ratio, probes.decide(ratio, passes=ratio.below(1.25), fails=ratio.above(1.25)).outcome)
figures = list(probes.describe(study.table))  # all that the predictions so far allow
study.predictor.release()

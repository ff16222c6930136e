"""`probes audit`: each episode of a dataset against the others. It needs no model.

`dataset` reads every episode, and compares it as `checks.rig` compares today's. What only a whole dataset can show is
here: `exchanges` of cameras, `jumps` from some episode on, and `takes` that are glitched, copied, idle or given up.
"""

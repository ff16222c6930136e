"""How often `probes rig ROLLOUTS --policy` is right, on rollouts that `lerobot-rollout` made and wrote."""

"""Small versions of openpi's DROID configs, and checkpoints for them."""

from benchmarks.random_openpi import SMALL_PI05, TINY_PI05, small, write_checkpoint

pi05 = SMALL_PI05
tiny = TINY_PI05
pi0 = small("pi0_droid")
finetune = small("pi05_droid_finetune")
few_tokens = small("pi05_droid", max_token_len=32)
exact = small("pi05_droid", dtype="float32")
save = write_checkpoint

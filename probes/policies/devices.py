"""JAX, set up to share a GPU."""

import os


def share_the_gpu() -> None:
    """Call before JAX first uses a device, or it takes 75% of each GPU."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def device_words() -> str:
    import jax

    devices = jax.local_devices()
    return devices[0].device_kind + (f" x{len(devices)}" if len(devices) > 1 else "")

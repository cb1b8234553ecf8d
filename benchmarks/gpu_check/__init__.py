"""`make gpu-check`: whether zerojax is right, fast and able to learn on this accelerator.

Only `worker` and `checks` import JAX. The rest needs nothing but the standard library, and never
touches the device, so that it outlives any step and can report a missing package.
"""

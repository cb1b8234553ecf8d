"""A convolution whose gradient stays fast inside a loop on CPU.

In a `scan` or `while_loop`, XLA's CPU backend leaves a convolution's weight gradient in a
layout for which it has no fast kernel, and runs it tens of times slower. So on CPU we write
both gradients as ordinary NHWC convolutions.
"""

import chex
import jax
import jax.numpy as jnp
from jax import Array


def _convolve(x: Array, kernel: Array, padded_for: Array) -> Array:
    padding = [(size // 2, size // 2) for size in padded_for.shape[:2]]
    return jax.lax.conv_general_dilated(
        x, kernel, (1, 1), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def _same(x: Array, kernel: Array) -> Array:
    chex.assert_shape(kernel, (None, None, x.shape[-1], None))
    return _convolve(x, kernel, padded_for=kernel)


@jax.custom_vjp
def convolve(x: Array, kernel: Array) -> Array:
    """Convolves boards, with padding that keeps their size.

    Args:
        x: `[B, H, W, I]`.
        kernel: `[h, w, I, O]`, with odd sides.

    Returns:
        `[B, H, W, O]`.
    """
    return _same(x, kernel)


def _gradients_on_cpu(x: Array, kernel: Array, dy: Array) -> tuple[Array, Array]:
    keep = jax.lax.optimization_barrier  # or XLA folds the transposes back in
    dx = _same(dy, keep(jnp.flip(kernel, (0, 1)).swapaxes(2, 3)))
    dkernel = _convolve(keep(x.swapaxes(0, 3)), keep(dy.transpose(1, 2, 0, 3)), padded_for=kernel)
    return dx, keep(dkernel).transpose(1, 2, 0, 3)


def _gradients(x: Array, kernel: Array, dy: Array) -> tuple[Array, Array]:
    return jax.vjp(_same, x, kernel)[1](dy)


def _backward(inputs: tuple[Array, Array], dy: Array) -> tuple[Array, Array]:
    return jax.lax.platform_dependent(*inputs, dy, cpu=_gradients_on_cpu, default=_gradients)


convolve.defvjp(lambda x, kernel: (_same(x, kernel), (x, kernel)), _backward)

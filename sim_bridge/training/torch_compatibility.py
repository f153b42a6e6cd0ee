"""Lets rl_games run on the torch releases that have no TorchScript compiler."""

import torch


def patch_torch_jit() -> None:
    """Define `torch.jit.script` as the identity where torch lacks it. Call before building a model.

    torch 2.16 removed it, and rl_games 1.6.5 still passes its normalisers through it
    (algos_torch/models.py). An unscripted module has the same outputs and state dictionary.
    """
    vars(torch.jit).setdefault('script', lambda module: module)

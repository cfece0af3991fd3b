"""Muon (Jordan et al., 2024) for the blocks, and Adam for the embedding and the head.

`torch.optim.Muon` orthogonalizes in bfloat16. On a CPU without such instructions, that takes about
as long as the rest of a training step.
"""

import torch
from torch import Tensor

from benchmarks.learning_curve.model import Transformer

MOMENTUM = 0.9
NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.775, 2.0315
NEWTON_SCHULZ_STEPS = 5
EMBEDDING_RATE_FACTOR = 10
"""Embeddings start at unit scale, which is about ten times that of the other weights."""


class Optimizer:
    def __init__(self, model: Transformer) -> None:
        self._model = model
        self._momenta = {weight: torch.zeros_like(weight) for weight in model.blocks.parameters()}
        groups = [{"params": layer.parameters()} for layer in (model.embedding, model.head)]
        self._adam = torch.optim.Adam(groups, betas=(0.9, 0.99))

    @torch.no_grad()
    def apply_gradients(self, learning_rate: float) -> None:
        torch.nn.utils.clip_grad_norm_(self._model.parameters(), 1)
        for weight, momentum in self._momenta.items():
            if weight.grad is not None:  # a batch without a mixed group has no gradient
                momentum.lerp_(weight.grad, 1 - MOMENTUM)
                update = orthogonalize_matrix(weight.grad.lerp(momentum, MOMENTUM))
                weight -= learning_rate * 0.2 * max(weight.shape) ** 0.5 * update  # Adam's RMS
        embedding_group, head_group = self._adam.param_groups
        embedding_group["lr"], head_group["lr"] = (
            EMBEDDING_RATE_FACTOR * learning_rate,
            learning_rate,
        )
        self._adam.step()
        self._model.zero_grad()


def orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Return `matrix` with its singular values moved near 1, by Newton-Schulz iteration."""
    if matrix.size(0) > matrix.size(1):
        return orthogonalize_matrix(matrix.T).T
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix

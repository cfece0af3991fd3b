"""A decoder-only transformer with a key-value cache.

Its rotary position embedding has three axes: the line in the message, the word in the line and the
token in the word. An offset such as "the same column of the previous line" is then the same in
texts of every size, which lets a model generalize a little beyond the sizes that it has seen. A
query has the position of the token that it predicts, so the operands of every digit of a sum are
at the same offsets.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.learning_curve.tokenizer import END, REPLY, SUFFIXES

HEAD_WIDTH = 24
FREQUENCIES = (1.6, 0.4, 0.1, 0.02)
"""Radians for each step along an axis. Three axes of four rotated pairs fill a head."""


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_input = nn.Linear(width, 3 * width, bias=False)
        self.attention_output = nn.Linear(width, width, bias=False)
        self.hidden_input = nn.Linear(width, 4 * width, bias=False)
        self.hidden_output = nn.Linear(4 * width, width, bias=False)

    def forward(
        self, x: Tensor, rotation: Tensor, mask: Tensor | None, cache: Tensor | None
    ) -> Tensor:
        """`cache` is (2, batch, head, time, channel). Its last time steps are those of `x`."""
        projected = self.attention_input(normalize_rms(x)).unflatten(-1, (3, -1, HEAD_WIDTH))
        rotated = torch.view_as_complex(projected.unflatten(-1, (-1, 2))) * rotation
        heads = torch.view_as_real(rotated).flatten(-2).permute(2, 0, 3, 1, 4)
        query, keys_values = heads[0], heads[1:]
        if cache is not None:
            cache[..., -x.size(1) :, :] = keys_values
            keys_values = cache
        attended = functional.scaled_dot_product_attention(
            query, *keys_values, attn_mask=mask, is_causal=mask is None
        )
        x = x + self.attention_output(attended.transpose(1, 2).flatten(2))
        return x + self.hidden_output(self.hidden_input(normalize_rms(x)).relu().square())


class Transformer(nn.Module):
    """Embeddings and logits are sums of a term for the stem and a term for the suffix."""

    def __init__(self, stem_count: int, width: int, layer_count: int) -> None:
        super().__init__()
        self.stem_count = stem_count
        self.embedding = nn.Embedding(stem_count + len(SUFFIXES), width)
        self.blocks = nn.ModuleList(Block(width) for _ in range(layer_count))
        self.head = nn.Linear(width, stem_count + len(SUFFIXES), bias=False)
        self.frequencies = nn.Buffer(torch.tensor(FREQUENCIES))

    def forward(
        self,
        tokens: Tensor,
        positions: Tensor,
        mask: Tensor | None = None,
        caches: Tensor | None = None,
    ) -> Tensor:
        """Return the logits of the token after each of `tokens`, which is (batch, time).

        `caches` is (batch, layer, 2, head, time, channel).
        """
        angles = (positions[:, :, :, None, :, None] * self.frequencies).flatten(-2)
        rotation = torch.complex(angles.cos(), angles.sin())
        stems, suffixes = tokens // len(SUFFIXES), tokens % len(SUFFIXES)
        x = self.embedding(stems) + self.embedding(self.stem_count + suffixes)
        for index, block in enumerate(self.blocks):
            cache = None if caches is None else caches[:, index].transpose(0, 1)
            x = block(x, rotation, mask, cache)
        stem_logits, suffix_logits = self.head(normalize_rms(x)).tensor_split([self.stem_count], -1)
        return (stem_logits[..., :, None] + suffix_logits[..., None, :]).flatten(-2)

    def compute_positions(self, tokens: Tensor) -> Tensor:
        """Return the (line, word, token) coordinates of the query, key and value of `tokens`.

        The result is (batch, time, query/key/value, axis). A value is at 0, and so not rotated.
        """
        suffixes = tokens % len(SUFFIXES)
        starts_message = (tokens == REPLY) | (tokens == END)
        ends_line, ends_word = suffixes >= SUFFIXES.index("\n"), suffixes >= SUFFIXES.index(" ")
        steps = torch.stack([ends_line, ends_word, torch.ones_like(ends_word)], dim=1)
        resets = torch.stack([starts_message, ends_line, ends_word], dim=1)
        resets |= starts_message[:, None]
        totals = steps.cumsum(-1)
        following = totals - (totals * resets).cummax(-1).values
        own = functional.pad(following[..., :-1], (1, 0)).masked_fill(starts_message[:, None], -1)
        return torch.stack([following, own, torch.zeros_like(own)], dim=1).permute(0, 3, 1, 2)

    def compute_log_probabilities(
        self, pairs: Sequence[tuple[Sequence[int], Sequence[int]]]
    ) -> Tensor:
        """Return the log-probability of the reply of each (prompt, reply) pair."""
        sequences = [[END, *prompt, *reply] for prompt, reply in pairs]
        tokens = self.pad_sequences(sequences, "right")
        is_reply = [[False] * len(prompt) + [True] * len(reply) for prompt, reply in pairs]
        logits = self(tokens[:, :-1], self.compute_positions(tokens[:, :-1]))
        log_probabilities = logits.log_softmax(-1).gather(-1, tokens[:, 1:, None])[..., 0]
        return (log_probabilities * self.pad_sequences(is_reply, "right")).sum(1)

    def pad_sequences(self, sequences: Sequence[list[int]], side: str) -> Tensor:
        rows = [torch.tensor(sequence) for sequence in sequences]
        padded = nn.utils.rnn.pad_sequence(
            rows, batch_first=True, padding_value=END, padding_side=side
        )
        return padded.to(self.frequencies.device)


def normalize_rms(x: Tensor) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:])

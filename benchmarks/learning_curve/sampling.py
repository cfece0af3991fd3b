"""Batched sampling with prefix sharing.

The rollouts of a group are identical up to their first uncertain token, and often to the end.
Rollouts with the same tokens so far therefore share one row of the batch and of the key-value
cache. Each still draws its own tokens, so the samples are independent.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.learning_curve.model import HEAD_WIDTH, Transformer
from benchmarks.learning_curve.tokenizer import END


@torch.inference_mode()
def sample_replies(
    model: Transformer, prompts: Sequence[list[int]], max_tokens: int, is_greedy: bool
) -> list[list[int]]:
    """Return a reply to each prompt, which ends with END unless `max_tokens` cut it."""
    padded = model.pad_sequences([[END, *prompt] for prompt in prompts], "left")
    (rollout_count, prompt_length), device = padded.shape, padded.device
    tokens, rows = functional.pad(padded, (0, max_tokens)).unique(dim=0, return_inverse=True)
    head_count, length = model.head.in_features // HEAD_WIDTH, prompt_length + max_tokens
    cache_shape = rollout_count, len(model.blocks), 2, head_count, length, HEAD_WIDTH
    caches = torch.empty(cache_shape, device=device)
    replies = torch.full((rollout_count, max_tokens), END, device=device)
    unfinished, start = torch.arange(rollout_count, device=device), 0
    for stop in range(prompt_length, length):
        mask = build_attention_mask(tokens[:, :stop], start)
        origin = min(start, prompt_length - 1)  # positions restart at REPLY
        positions = model.compute_positions(tokens[:, origin:stop])[:, start - origin :]
        row_caches = caches[: len(tokens), ..., :stop, :]
        logits = model(tokens[:, start:stop], positions, mask, row_caches)[:, -1]
        sampled = logits.argmax(-1)[rows] if is_greedy else sample_tokens(logits, rows)
        replies[unfinished, stop - prompt_length] = sampled
        continues = sampled != END
        unfinished, rows, sampled = unfinished[continues], rows[continues], sampled[continues]
        if not len(unfinished):
            break
        rows, parents = split_rows(rows, sampled, logits.size(-1))
        moved = (parents != torch.arange(len(parents), device=device)).nonzero()[:, 0]
        caches[moved, ..., :stop, :] = caches[parents[moved], ..., :stop, :]
        tokens, start = tokens[parents], stop
        tokens[rows, stop] = sampled
    return [reply[: reply.index(END) + 1] if END in reply else reply for reply in replies.tolist()]


def sample_tokens(logits: Tensor, rows: Tensor) -> Tensor:
    """Draw a token for each of `rows` by inverse transform, which is faster than `multinomial`."""
    cumulative = logits.softmax(-1).cumsum(-1)[rows]
    totals = cumulative[:, -1:]
    return torch.searchsorted(cumulative, torch.rand_like(totals) * totals)[:, 0]


def build_attention_mask(tokens: Tensor, start: int) -> Tensor:
    """Return the causal mask for the queries from time `start`.

    A row begins with END tokens. The last one starts the prompt, and the others are masked padding.
    """
    times = torch.arange(tokens.size(1), device=tokens.device)
    is_visible = times >= (tokens == END).sum(1, keepdim=True) - 1
    is_self = times == times[start:, None]  # padding must attend to something
    return (is_visible[:, None, None, :] & (times <= times[start:, None])) | is_self


def split_rows(rows: Tensor, sampled: Tensor, vocabulary_size: int) -> tuple[Tensor, Tensor]:
    """Return a new row for each rollout, and for each new row the old row that it continues.

    There is one new row for each distinct (row, sampled token) pair. It keeps its parent's index
    where possible, so that few cache rows are copied.
    """
    branches, branch_indices = (rows * vocabulary_size + sampled).unique(return_inverse=True)
    parents = branches // vocabulary_size
    is_first_child = parents != functional.pad(parents[:-1], (1, 0), value=-1)
    keeps_index = is_first_child & (parents < len(parents))
    is_free = torch.ones_like(keeps_index).index_fill(0, parents[keeps_index], False)
    new_rows = parents.masked_scatter(~keeps_index, is_free.nonzero()[:, 0])
    return new_rows[branch_indices], parents[new_rows.argsort()]

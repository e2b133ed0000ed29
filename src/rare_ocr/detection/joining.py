"""Joining the fragments into which a detector breaks a curved or widely spaced line."""

from collections.abc import Sequence

import numpy as np

from rare_ocr.detection.kernels import Kernel, fit_kernel

_MAX_GAP = 2.0
"""Between the ends of two kernels, in text heights."""
_MAX_THICKNESS_RATIO = 2.0
_MIN_LENGTH_FRACTION = 0.9
"""Of the sum of the fragments' lengths. Less means that they lie side by side."""
_MAX_THICKENING = 1.3
"""Fragments lie on one curve if their common kernel is at most this much thicker than the thicker of them."""


def join_kernels(kernels: Sequence[Kernel]) -> list[Kernel]:
    """Return a kernel for each chain of two or more kernels that continue each other. Nearest ends are joined first."""
    if len(kernels) < 2:
        return []
    chain_ids = list(range(len(kernels)))
    chains = dict(enumerate(kernels))
    for first, second in _list_adjacent_pairs(kernels):
        kept_id = chain_ids[first]
        merged_id = chain_ids[second]
        if kept_id != merged_id and (joined := _try_join(chains[kept_id], chains[merged_id])):
            chains[kept_id] = joined
            del chains[merged_id]
            chain_ids = [kept_id if chain_id == merged_id else chain_id for chain_id in chain_ids]
    return [chain for chain_id, chain in chains.items() if chain is not kernels[chain_id]]


def _list_adjacent_pairs(kernels: Sequence[Kernel]) -> list[list[int]]:
    ends = np.array([kernel.compute_endpoints() for kernel in kernels]) @ np.array([1, 1j])  # (kernels, 2)
    heights = np.array([kernel.text_height for kernel in kernels])
    gaps = np.abs(ends[:, None, :, None] - ends[None, :, None, :]).min((2, 3)) / np.maximum.outer(heights, heights)
    is_adjacent = np.triu(gaps < _MAX_GAP, 1)
    return np.argwhere(is_adjacent)[gaps[is_adjacent].argsort()].tolist()


def _try_join(first: Kernel, second: Kernel) -> Kernel | None:
    thinner, thicker = sorted([first.thickness, second.thickness])
    if thicker > _MAX_THICKNESS_RATIO * thinner:
        return None
    joined = fit_kernel(np.concatenate([first.samples, second.samples]), first.pixel_size)
    is_end_to_end = joined.length > _MIN_LENGTH_FRACTION * (first.length + second.length)
    return joined if is_end_to_end and joined.thickness < _MAX_THICKENING * thicker else None

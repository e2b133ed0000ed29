"""Batching the beam searches of many crops. A decoder step costs about the same for few rows as for many."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rare_ocr.common.grouping import group_indices_by_key
from rare_ocr.decoding.beam_search import BeamConfig, run_beam_search
from rare_ocr.decoding.constraints.base import Constraint
from rare_ocr.decoding.joint_scorer import JointScorer
from rare_ocr.decoding.ranking import Candidate, rank_hypotheses
from rare_ocr.model.onnx_runtime import EncoderOutput, OnnxModelRunner

_MAX_BATCH_PREFIXES = 1024
"""The sum of the beam sizes of one batch, which bounds its memory."""
_MAX_BATCH_PADDING = 1200
"""The sum of the padding columns of one batch, where it holds several widths."""


class SearchJob(NamedTuple):
    """One beam search of one crop."""

    views: list[EncoderOutput]
    constraint: Constraint
    config: BeamConfig
    candidates: list[Candidate]
    """The list that receives the ranked results."""

    @property
    def column_count(self) -> int:
        return len(self.views[0].encoder_features)


def run_search_jobs(runner: OnnxModelRunner, jobs: Sequence[SearchJob]) -> None:
    """Fill each job's `candidates`. Jobs with the same constraint and configuration share their decoder calls."""
    for (constraint, config), indices in group_indices_by_key((job.constraint, job.config) for job in jobs).items():
        max_job_count = math.ceil(_MAX_BATCH_PREFIXES / min(config.beam_size, constraint.text_count))
        for width_groups in _batch_search_jobs([jobs[index] for index in indices], max(max_job_count, 1)):
            batch = list(itertools.chain.from_iterable(width_groups))
            encoded = [_stack_views(group) for group in width_groups]
            scorer = JointScorer(runner, encoded, [len(job.views) for job in batch], use_ctc=config.beam_size > 1)
            for job, hypotheses in zip(batch, run_beam_search(scorer, constraint, config), strict=True):
                job.candidates.extend(rank_hypotheses(hypotheses, constraint, runner.charset))


def _stack_views(jobs: Sequence[SearchJob]) -> EncoderOutput:
    views = [view for job in jobs for view in job.views]
    return EncoderOutput(*map(np.array, zip(*views, strict=True)))


def _batch_search_jobs(jobs: Sequence[SearchJob], max_job_count: int) -> Iterator[list[list[SearchJob]]]:
    """Yield batches of at most `max_job_count` jobs, each as groups of equal width in increasing order."""
    width_groups: list[list[SearchJob]] = []
    column_counts: list[int] = []
    for column_count, indices in sorted(group_indices_by_key(job.column_count for job in jobs).items()):
        for chunk in itertools.batched(indices, max_job_count, strict=False):
            padding = column_count * len(column_counts) - sum(column_counts)
            if len(column_counts) + len(chunk) > max_job_count or padding > _MAX_BATCH_PADDING:
                yield width_groups
                width_groups = []
                column_counts = []
            width_groups.append([jobs[index] for index in chunk])
            column_counts += [column_count] * len(chunk)
    yield width_groups

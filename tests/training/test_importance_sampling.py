from dataclasses import replace
from random import Random

import pytest
import torch

from rare_ocr import RareError
from rare_ocr.imaging.cropping import load_crop
from rare_ocr.model.archive import load_model
from rare_ocr.synthesis.sample import Sample
from rare_ocr.training.data.batches import collate_samples
from rare_ocr.training.export.onnx_export import load_network
from rare_ocr.training.forward_backward import run_forward_pass
from rare_ocr.training.importance_sampling import sample_by_importance, sample_weighted_indices
from rare_ocr.training.losses import compute_losses
from rare_ocr.training.recipe import LossConfig
from tests.helpers.recipes import load_tiny_recipe
from tests.helpers.rendering import render_text

EASY = ["Harbour", "Market", "Bridge", "Tower", "Park", "Inn"] * 6
MISLABELED = {"Gardening": "Station", "Exit": "Open"}


@pytest.fixture
def network():
    return load_network(load_model())


@pytest.fixture
def batch(network):
    pairs = [*zip(EASY, EASY, strict=True), *MISLABELED.items()]
    samples = [Sample(load_crop(render_text(shown)).gray, label) for label, shown in pairs]
    return collate_samples(samples, network.architecture, network.charset, network.architecture.rectified_widths[0])


@pytest.mark.parametrize("count", [1, 8, 29])
def test_sample_weighted_indices_is_unbiased(count):
    rng = Random(count)
    mean_weights = torch.zeros(30)
    weights = torch.tensor([0.5 + 20 * rng.random() ** 6 for _ in mean_weights])
    for offset_index in range(2000):
        rows, importance = sample_weighted_indices(weights, count, (offset_index + 0.5) / 2000)
        assert len(rows) == count
        assert rows.tolist() == sorted(set(rows.tolist()))
        mean_weights[rows] += importance / 2000
    assert mean_weights.tolist() == pytest.approx([1] * 30, abs=0.01 + 0.1 / count)


def test_sample_by_importance_keeps_hard_samples_and_loss(network, batch):
    selected = sample_by_importance(network, batch, 0.25, torch.float32)
    texts = [
        network.charset.decode_ids(row[:length].tolist())
        for row, length in zip(selected.labels, selected.label_lengths, strict=True)
    ]
    assert len(texts) == 10
    assert [selected.importance_weights[texts.index(label)] for label in MISLABELED] == pytest.approx([1, 1], abs=0.01)
    whole, part, unweighted = (
        compute_losses(network, variant, run_forward_pass(network.eval(), variant), LossConfig())
        for variant in (batch, selected, replace(selected, importance_weights=torch.ones(10)))
    )
    for term in ("text", "ctc"):
        assert part[term].item() == pytest.approx(whole[term].item(), rel=0.15)
        assert unweighted[term] > 2 * whole[term]


def test_sample_by_importance_leaves_network_unchanged(network, batch):
    before = {name: value.clone() for name, value in network.state_dict().items()}
    sample_by_importance(network, batch, 0.25, torch.float32)
    assert network.training
    assert all(torch.equal(value, before[name]) for name, value in network.state_dict().items())


@pytest.mark.parametrize("change", ["network.ctc=false", "losses.ctc=0"])
def test_recipe_rejects_focus_without_trained_ctc_head(tmp_path, font_file, change):
    with pytest.raises(RareError, match=r"losses\.focus needs"):
        load_tiny_recipe(tmp_path, font_file, "losses.focus=0.5", change)


def test_sample_by_importance_keeps_sample_with_wrong_case(network):
    """The CTC loss is over groups, so it is the same for both labels."""
    gray = load_crop(render_text("Harbour")).gray
    samples = [Sample(gray, label) for label in [*["Harbour"] * 39, "hARBOUR"]]
    batch = collate_samples(samples, network.architecture, network.charset, network.architecture.rectified_widths[0])
    selected = sample_by_importance(network, batch, 0.2, torch.float32)
    assert network.charset.decode_ids(selected.labels[-1].tolist()) == "hARBOUR"
    assert selected.importance_weights.tolist() == pytest.approx([39 / 7] * 7 + [1], abs=0.05)

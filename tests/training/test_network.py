import numpy as np
import pytest
import torch

from rare_ocr import Reader
from rare_ocr.imaging.cropping import load_crop
from rare_ocr.model.architecture import Architecture
from rare_ocr.synthesis.sample import Sample
from rare_ocr.training.data.batches import collate_samples
from rare_ocr.training.export.onnx_export import export_network
from rare_ocr.training.forward_backward import run_forward_pass
from rare_ocr.training.losses import compute_losses
from rare_ocr.training.network import DecoderState, RareNetwork, compute_initial_fiducials, rectify_crops
from rare_ocr.training.recipe import LossConfig, load_recipe
from tests.helpers.commands import REPOSITORY_ROOT
from tests.helpers.recipes import load_tiny_recipe
from tests.helpers.rendering import render_text

RECOGNITION_ONLY = LossConfig(ctc_weight=0, fiducial_weight=0, alignment_weight=0)


def create_batch(network, *texts, **label_flags):
    samples = [
        Sample(load_crop(render_text("Ab.c")).gray[:, index:], text, **label_flags) for index, text in enumerate(texts)
    ]
    return collate_samples(samples, network.architecture, network.charset, network.architecture.rectified_widths[0])


def test_recognition_loss_backpropagates_to_localizer(tmp_path, font_file):
    network = RareNetwork(load_tiny_recipe(tmp_path, font_file).architecture)
    optimizer = torch.optim.SGD(network.parameters(), 0.1)
    for _ in range(2):  # the last layer starts at zero, so the layers before it get theirs from the second step on
        optimizer.zero_grad()
        batch = create_batch(network, "abc", "de")
        terms = compute_losses(network, batch, run_forward_pass(network, batch), RECOGNITION_ONLY)
        terms["text"].backward()
        optimizer.step()
    assert terms.keys() == {"text"}
    assert all(weight.grad.abs().sum() > 0 for weight in network.localizer.parameters())


def test_rectify_crops_is_identity_for_base_points():
    network = RareNetwork(Architecture())
    crops = torch.rand(2, 1, 32, 96)
    assert torch.allclose(
        rectify_crops(crops, network.base_points.expand(2, -1, -1), network.get_grid_basis(96)), crops, atol=1e-3
    )


@pytest.mark.parametrize("start", ["edges", "slant", "arc"])
def test_localizer_starts_at_initial_pattern(start):
    network = RareNetwork(Architecture(initial_pattern=start, use_tanh=True)).eval()
    points = network.encode_crops(torch.randint(255, (1, 64, 128)), network.get_grid_basis(96)).fiducials[0].detach()
    assert np.allclose(points, 0.95 * compute_initial_fiducials(start, 20), atol=1e-5)
    if start == "slant":
        assert np.allclose(points[[0, 9, 10, 19], 1], [0, -0.95, 0.95, 0], atol=1e-5)


@pytest.mark.parametrize(("kernel", "is_location_aware"), [(21, True), (0, False)])
def test_attention_depends_on_previous_weights(kernel, is_location_aware):
    decoder = RareNetwork(Architecture(attention_kernel_size=kernel, max_attention_jump=0)).decoder
    features = torch.randn(1, 24, 192)
    inputs = (features, decoder.keys(features), torch.tensor([0]))
    state = decoder.create_initial_state(features)
    shifted_state = DecoderState(state.hidden_state, state.attention_weights.roll(9, 1))
    is_equal = torch.equal(decoder(*inputs, state).attention_weights, decoder(*inputs, shifted_state).attention_weights)
    assert is_equal != is_location_aware


def test_paper_recipe_has_paper_sizes_and_exports():
    recipe = load_recipe(REPOSITORY_ROOT / "recipes/paper.toml")
    network = RareNetwork(recipe.architecture).eval()
    assert network.encode_crops(torch.zeros(1, 32, 100), network.get_grid_basis(100)).encoder_features.shape == (
        1,
        24,
        512,
    )
    assert (network.decoder.classes.out_features, network.localizer.points.out_features) == (37, 40)
    assert recipe.losses.model_dump() == dict.fromkeys(LossConfig.model_fields, 0) | {"importance_sampling_fraction": 1}
    assert Reader(export_network(network)).read(render_text("abc"), pattern="[a-z]{3}", top=2).text.isalpha()


def test_text_loss_ignores_unlabeled_case_and_punctuation(shipped_network):
    def compute_loss(text, **label_flags):
        batch = create_batch(shipped_network, text, text, **label_flags)
        return compute_losses(shipped_network, batch, run_forward_pass(shipped_network, batch), RECOGNITION_ONLY)[
            "text"
        ].item()

    assert compute_loss("AB.C", cased=False) == pytest.approx(compute_loss("ab.c", cased=False))
    assert compute_loss("AB.C", cased=False) < compute_loss("Ab.c") < compute_loss("AB.C")
    assert compute_loss("Abc", punctuated=False) < compute_loss("Abc")

"""CUDA graphs, against eager execution."""

import pytest
import torch

from rare_ocr.training.data.batches import BatchDataset
from rare_ocr.training.forward_backward import CudaGraphRunner, EagerRunner
from rare_ocr.training.losses import compute_losses
from rare_ocr.training.network import RareNetwork
from tests.helpers.recipes import load_tiny_recipe


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_graph_runner_matches_eager_gradients(tmp_path, font_file):
    recipe = load_tiny_recipe(tmp_path, font_file)
    network = RareNetwork(recipe.architecture).cuda()
    batches = BatchDataset(recipe)
    runners = EagerRunner(network, torch.float32), CudaGraphRunner(network, torch.float32)
    for step in range(8):
        batch = batches[step].to(torch.device("cuda"))
        gradients = []
        for runner in runners:
            terms = compute_losses(network, batch, runner.forward(batch), recipe.losses)
            network.zero_grad(set_to_none=False)
            runner.backward(sum(terms.values()))
            gradients.append(torch.cat([weight.grad.flatten() for weight in network.parameters()]))
        assert (gradients[0] - gradients[1]).norm() < 0.01 * gradients[0].norm()

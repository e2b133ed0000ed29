"""Adding characters to a trained network."""

from dataclasses import replace

import torch

from rare_ocr.model.charset import get_base_letter
from rare_ocr.training.network import RareNetwork

_BIAS_PENALTY = 3.0
"""In nats: a new character starts this much less likely than the one that it is copied from."""


def add_characters(network: RareNetwork, characters: str) -> RareNetwork:
    """Return a copy that also has `characters`, none of which is the most probable class before it is trained.

    Each starts from its base letter's weights where the network has that letter, and from the mean of all otherwise.
    """
    extended = RareNetwork(replace(network.architecture, characters=network.architecture.characters + characters))
    old_charset = network.charset
    new_charset = extended.charset
    # For each new class and group, the old one that it is copied from.
    source_classes = {
        new_charset.class_ids[character]: old_charset.class_ids[base]
        for character in characters
        if (base := get_base_letter(character)) in old_charset.class_ids
    }
    source_groups = {
        int(new_charset.group_ids[new]): int(old_charset.group_ids[old]) for new, old in source_classes.items()
    }
    state = network.state_dict()
    for name, initial in extended.state_dict().items():
        trained = state[name]
        if initial.shape == trained.shape:
            continue
        sources = source_classes if name.startswith("decoder.classes") else source_groups
        penalty = _BIAS_PENALTY if name.endswith("bias") else 0.0
        rows = [
            trained[sources[index]] - penalty if index in sources else trained.mean(0)
            for index in range(len(trained), len(initial))
        ]
        state[name] = torch.cat([trained, torch.stack(rows)])
    extended.load_state_dict(state)
    return extended

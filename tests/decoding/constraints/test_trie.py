"""The flat trie, against sets of prefixes."""

from random import Random

import numpy as np

from rare_ocr.decoding.constraints.trie import Trie, encode_group_ids
from rare_ocr.model.charset import EOS_ID, Charset

CHARSET = Charset("abcAé")


def test_trie_has_one_node_for_each_prefix():
    rng = Random(0)
    texts = ["".join(rng.choices("abc", k=rng.randint(1, 6))) for _ in range(60)]
    trie = Trie(texts, CHARSET)
    prefixes = sorted({text[:length] for text in texts for length in range(len(text) + 1)})
    nodes = {prefix: trie.find_node(CHARSET.encode_text(prefix)) for prefix in prefixes}
    assert sorted(nodes.values()) == list(range(len(trie)))
    assert trie.end_nodes.tolist() == [nodes[text] for text in texts]
    edges = trie.get_children(np.array(list(nodes.values())))
    children = {
        prefixes[parent] + CHARSET.decode_ids([symbol]): node for parent, symbol, node in zip(*edges, strict=True)
    }
    assert {"": 0} | children == nodes


def test_trie_shares_nodes_between_cases():
    trie = Trie(["ab", "Ab", "b"], CHARSET)
    assert trie.end_nodes.tolist() == [3, 3, 2]
    assert trie.level_starts == [0, 1, 3, 4]
    assert trie.find_node(CHARSET.encode_text("ba")) is None


def test_encode_group_ids_marks_characters_outside_the_charset():
    symbols, lengths = encode_group_ids(["Ae", "北"], CHARSET)
    assert symbols.tolist() == [1, 4, EOS_ID]
    assert lengths.tolist() == [2, 1]

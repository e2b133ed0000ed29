import pickle
import string

from rare_ocr.model.charset import Charset
from rare_ocr.training.data.crop_store import open_crop_store
from rare_ocr.training.recipe import RealDatasetConfig
from tests.helpers.rendering import write_dataset


def test_open_crop_store_follows_edited_label(tmp_path):
    config = RealDatasetConfig(path=write_dataset(tmp_path / "set", ["cat", "dog"]))
    charset = Charset(string.ascii_lowercase)
    assert open_crop_store(config, charset, tmp_path)[1].text == "dog"
    (config.path / "gt.tsv").write_text("images/0.png\tcat\nimages/1.png\tFOG\n")
    assert pickle.loads(pickle.dumps(open_crop_store(config, charset, tmp_path)))[1].text == "fog"

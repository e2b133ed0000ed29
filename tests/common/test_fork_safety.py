import multiprocessing

import pytest

from rare_ocr import Lexicon
from rare_ocr.decoding.constraints import word_prior


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_releases_the_word_prior_and_lexicon_locks():
    lexicon = Lexicon(["exit"])

    def acquire_locks():
        with word_prior._word_table_lock, lexicon._lock:
            pass

    child = multiprocessing.get_context("fork").Process(target=acquire_locks, daemon=True)
    with word_prior._word_table_lock, lexicon._lock:
        child.start()
    child.join(30)
    assert child.exitcode == 0

"""What is kept between jobs is what would be made again, and it stays within its limit."""

import pytest
import torch

from graphstore.errors import InputError
from kernel import disk_cache, provenance
from kernel.engine.encoding import LanguageModel
from kernel.engine.frozen.cache import Cache
from kernel.engine.scoring import evaluator
from kernel.engine.text_encoder import WORTH_KEEPING, FrozenEncoder
from kernel.specs.spec import Backbone
from tests.faults import until_file_times_move_on
from tests.samples import sample_spec, work_order


def kept(key, value):
    until_file_times_move_on()
    return int(disk_cache.tensors(key, lambda: {"x": torch.full([1000], value)})["x"][0])


def test_an_entry_is_found_by_its_key_and_made_again_when_damaged(tmp_path):
    assert [kept("a", 1), kept("a", 2), kept("b", 3)] == [1, 1, 3]
    for file in tmp_path.rglob("*.safetensors"):
        file.write_bytes(file.read_bytes()[:-1] + b"!")
    assert [kept("a", 4), kept("a", 5)] == [4, 4]


def test_the_source_is_hashed_once_in_a_process(monkeypatch):
    kept("a", 1)
    monkeypatch.setattr(provenance, "fingerprint", lambda: pytest.fail("The source was hashed again."))
    assert [kept("a", 2), kept("b", 3)] == [1, 3]


def test_the_entry_that_was_used_longest_ago_makes_room(monkeypatch):
    monkeypatch.setenv("KG_CACHE_GB", "0.00002")  # two entries of 8 kB
    assert [kept("a", 1), kept("b", 2), kept("c", 3), kept("c", 4), kept("a", 5)] == [1, 2, 3, 3, 5]


def test_a_limit_of_zero_keeps_nothing_and_a_word_is_refused(monkeypatch):
    monkeypatch.setenv("KG_CACHE_GB", "0")
    assert [kept("a", 1), kept("a", 2)] == [1, 2]
    monkeypatch.setenv("KG_CACHE_GB", "lots")
    with pytest.raises(InputError, match="KG_CACHE_GB"):
        kept("a", 3)


def test_kept_states_are_those_of_the_same_model_at_the_same_precision(tmp_path):
    texts = [f"Who is number {n}?" for n in range(WORTH_KEEPING)]

    def read(precision):
        model = LanguageModel(Backbone(model="fresh-tiny", precision=precision), torch.device("cpu"))
        return FrozenEncoder(model).encode(texts)[texts[0]].hidden

    assert torch.equal(read("fp32"), read("fp32"))
    assert len(list(tmp_path.rglob("*.safetensors"))) == 1
    assert read("bf16").dtype == torch.bfloat16


def test_test_questions_that_memory_cannot_keep_are_read_once_and_score_the_same(carry_out, monkeypatch):
    order = work_order(sample_spec())
    monkeypatch.setitem(evaluator.CHUNK_TOKENS, "cpu", 200)
    filled, fill = [], Cache.fill
    monkeypatch.setattr(Cache, "fill", lambda cache, *a, **k: (fill(cache, *a, **k), filled.append(cache.spilled)))
    in_memory, count = carry_out(order).finished, len(filled)
    monkeypatch.setitem(evaluator.MOST_KEPT_BYTES, "cpu", 0)
    monkeypatch.setattr(disk_cache, "free_bytes", lambda: 2**32)
    assert carry_out(order).finished == in_memory
    assert (len(filled), any(filled[:count]), any(filled[count:])) == (2 * count, False, True)

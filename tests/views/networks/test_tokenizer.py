import json

from selftaught.views.networks.minilm import MAX_TOKENS, open_tokenizer

PADDING = {"strategy": {"Fixed": 8}, "direction": "Right", "pad_id": 0, "pad_type_id": 0, "pad_token": "?"}
WORDS = {"type": "WordLevel", "vocab": {"?": 0, "cat": 1, "dog": 2}, "unk_token": "?"}


def test_the_installed_tokenizers_cuts_long_texts_and_pads_none(tmp_path):
    file = tmp_path / "tokenizer.json"
    parts = {"padding": PADDING, "pre_tokenizer": {"type": "Whitespace"}, "model": WORDS}
    file.write_text(json.dumps({"version": "1.0", "added_tokens": [], **parts}))
    tokenizer = open_tokenizer(file)
    assert list(tokenizer.encode("dog cat").ids) == [2, 1]
    assert list(tokenizer.encode("cat " * 1000).ids) == [1] * MAX_TOKENS

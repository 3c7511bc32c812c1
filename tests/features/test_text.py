import re
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tagindex
from tagindex.features.text import STEM_LENGTH, character_classes, text_terms


def terms(texts):
    offsets, keys, counts = text_terms(texts, character_classes())
    return [
        dict(zip(keys[start:stop].tolist(), counts[start:stop].tolist(), strict=True))
        for start, stop in pairwise(offsets)
    ]


def plain_terms(text):
    words = re.findall(r"[中文]|[a-zé0-9][a-zé0-9+#]*", text.lower())
    found = []
    for at, word in enumerate(words):
        found += [("word", word)] + [("stem", word[:STEM_LENGTH])] * (len(word) >= STEM_LENGTH)
        found += [("pair", words[at - 1], word)] * (at > 0)
    counts = {}
    for at, term in enumerate(found):
        counts[term] = counts.get(term, 0) + 1 + 60 / (12 + at)
    return counts


@given(st.lists(st.text("aAbé1+# .中文", max_size=60), min_size=1, max_size=4))
def test_terms_match_a_plain_transcription(texts):
    key_of = {}
    for found, expected in zip(terms(texts), map(plain_terms, texts), strict=True):
        assert list(found.values()) == pytest.approx(list(expected.values()), rel=1e-5)
        for key, term in zip(found, expected, strict=True):
            assert key_of.setdefault(term, key) == key
    assert len(set(key_of.values())) == len(key_of)


def test_case_accents_and_width_make_no_difference():
    texts = ["Café STRASSE 12", unicodedata.normalize("NFD", "CAFÉ Straße １２")]
    first, second = terms(texts)
    assert first == second


@pytest.mark.parametrize(
    "words",
    [
        ["天气预报", "足球比赛", "股票市场", "今天", "我们", "一个"],
        ["てんきよほう", "サッカー", "かぶしき", "です", "これは", "とても"],
        ["พยากรณ์อากาศ", "ฟุตบอล", "ตลาดหุ้น", "วันนี้", "มาก", "ครับ"],
        [" मौसम ", " फुटबॉल ", " бирже ", " اليوم ", " 오늘 ", " päivä "],
    ],
    ids=["chinese", "japanese", "thai", "mixed"],
)
def test_any_script_can_be_learned(words):
    random = np.random.default_rng(0)
    topics = random.integers(3, size=120)
    texts = ["".join(random.permutation([words[t], *random.choice(words[3:], 3)])) for t in topics]
    tagger = tagindex.train(texts[:90], [[str(topic)] for topic in topics[:90]], bits=64)
    assert [int(row[0].tag) for row in tagger.predict(texts[90:], top_k=1)] == topics[90:].tolist()

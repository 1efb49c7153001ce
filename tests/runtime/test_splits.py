import gzip
import os
import random
from collections import Counter

import pytest
import zstandard

from aggplan.aggregations import WordCount, decode_line, words
from aggplan.runtime.inputs import files, splits
from aggplan.runtime.inputs.splits import split_files

from ..formats.samples import refusal

TEXT = "Déjà vu, naïve café\nl'été über straße\n" * 20


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(splits, "MIN_SPLIT", 10)
    monkeypatch.setattr(splits, "BLOCK", 37)


def blocks(*paths, count=7):
    return [block for split in split_files(paths, count) for block in split.blocks()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_the_splits_add_up_to_the_text(encoding, line_end, save):
    assert "".join(blocks(save(TEXT.replace("\n", line_end).encode(encoding)))) == TEXT


@pytest.mark.parametrize("gaps", [" \n", " ", ",;", "\r\n.", "。、", "-'.:", "\u2019\u200c\xad—"])
def test_no_cut_changes_a_word(gaps, save):
    for seed in range(25):
        draw = random.Random(seed)
        text = "".join(draw.choices("abÉΣΟ語'_e\u0301" + gaps, k=400))
        found = Counter(w for block in blocks(save(text), count=seed + 1) for w in words(block))
        assert found == Counter(words(text)), seed


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("It’s. Don’t, don't donʼt don´t", ["it's", *["don't"] * 4]),
        ("‘Rock’n’roll’ l’été", ["rock'n'roll", "l'été"]),
        ("hy\xadphen", ["hyphen"]),
        ("می\u200cروم 👩\u200d💻", ["می\u200cروم"]),
    ],
)
def test_typesetting_does_not_split_a_word(text, found, save):
    [split] = split_files([save(text)], 1)
    assert words(text) == found
    assert WordCount().map(split) == Counter(found)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_word_is_refused_at_the_limit_but_a_line_is_not(pack, save, monkeypatch):
    monkeypatch.setattr(splits, "MAX_WORD", 1000)
    assert "the limit for one word" in refusal(blocks, save(pack(b"a " + b"x" * 5000)))
    assert max(map(len, blocks(save(pack(b"word," * 5000))))) < 100


@pytest.mark.parametrize(
    "content",
    [TEXT.encode() + b"\xff", "Привет, большой мир".encode("cp1251"), "日本語です".encode("sjis")],
    ids=["damaged UTF-8", "Cyrillic", "Japanese"],
)
def test_other_encodings_are_not_garbled_as_latin_1(content, save):
    assert "neither UTF-8 nor Latin-1" in refusal(blocks, save(content))


def test_a_line_from_mrjob():
    assert {decode_line("Don’t é".encode(code)) for code in ("utf-8", "cp1252")} == {"Don’t é"}
    assert "UTF-16" in refusal(decode_line, "text".encode("utf-16"))


def test_splits_are_shared_out_by_size(save):
    found = split_files([save("word\n" * 3000, "a"), save("word\n" * 1000, "b"), save("x", "c")], 8)
    assert [split.path[-1] for split in found] == list("aaaaaabbc")
    assert all(abs(split.size - 2500) <= 5 for split in found[:-1])


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf", gzip.compress(b"")], ids=len)
def test_an_empty_file_has_no_splits(content, save):
    assert split_files([save(content)], 4) == []


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"\x7fELF\0\0\0", "file is not text"),
        (gzip.compress(TEXT.encode())[:-9], "file is cut off"),
        (gzip.compress(TEXT.encode())[:-8] + bytes(8), "file is damaged"),
        (zstandard.compress(TEXT.encode())[:-9], "file is cut off"),
        (zstandard.compress(TEXT.encode()) + bytes(8), "file is damaged"),
        (TEXT.encode("utf-16")[:-1], "file is not valid text"),
    ],
    ids=["binary", "cut off", "damaged", "cut zstd", "damaged zstd", "half a character"],
)
def test_faults(content, fault, save):
    assert fault in refusal(blocks, save(content))


def test_zstd_of_several_frames(save, monkeypatch):
    file = save(zstandard.compress(TEXT.encode()) * 2)
    assert "".join(blocks(file)) == TEXT * 2
    monkeypatch.setattr(files, "zstd", None)
    assert "pip install backports.zstd" in refusal(blocks, file)


def test_paths_that_are_no_files(save):
    save("x", "book.txt")
    assert refusal(blocks, "bok.txt") == 'bok.txt: no such file. Did you mean "book.txt"?'
    os.mkfifo("pipe")
    assert "is a pipe" in refusal(blocks, "pipe")


def test_a_file_that_shrinks_after_it_was_split(save):
    *_, last = split_files([save(TEXT)], 3)
    save(TEXT[:50])
    assert "cut off" in refusal(list, last.blocks())

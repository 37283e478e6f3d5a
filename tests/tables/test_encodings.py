"""Text in the encodings that Excel writes, and the corners of ARFF and Stata."""

import io
import zipfile

import pandas as pd
import polars as pl
import pytest

from solvent.batch.files import score_file
from solvent.errors import InputError
from solvent.tables.options import ReadOptions
from solvent.tables.reading import read_table
from solvent.tables.writing import table_bytes


@pytest.mark.parametrize("rows", [6, 600])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["Север", "Юг", "Восток"]),
        ("cp1251", ["да", "нет"]),
        ("gbk", ["北京", "上海", "广州"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1252", ["España", "Málaga", "Cádiz"]),
        ("cp1252", ["Malmö", "Århus", "Tromsø"]),
        ("cp1252", ["£100", "€5"]),
        ("cp1253", ["Αθήνα", "Θεσσαλονίκη", "Πάτρα"]),
        ("cp932", ["東京", "大阪", "ほっかいどう"]),
        ("cp950", ["台北", "高雄", "臺中"]),
    ],
)
def test_a_few_words_among_numbers_tell_the_encoding(encoding, words, rows):
    regions = [words[k % len(words)] for k in range(rows)]
    lines = [f"0,{k};{500 + k};{region};0\r\n" for k, region in enumerate(regions)]
    content = "".join(["dti;bureau;region;default\r\n", *lines]).encode(encoding)
    assert read_table(content)["region"].to_list() == regions


def test_an_error_about_a_column_names_the_guessed_encoding(mortgage, tmp_path):
    (tmp_path / "in.csv").write_bytes("доход;регион\n1;Север\n2;Восток\n".encode("cp1251"))
    with pytest.raises(InputError, match=r"no column.*Windows-1251.*--encoding"):
        score_file(mortgage.scorer, tmp_path / "in.csv", tmp_path / "out.csv")


def test_arff_takes_comments_and_both_kinds_of_quote():
    text = """@relation r
        @attribute x numeric % a comment
        @attribute kind string
        @data
        1,plain % a comment, with a comma
        2, "a, b"
        3,'50% it\\'s' % another
        ?,'?'
        5,O'Brien
    """
    assert read_table(text.encode()).rows() == [
        ("1", "plain"),
        ("2", "a, b"),
        ("3", "50% it's"),
        (None, "?"),
        ("5", "O'Brien"),
    ]


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_takes_an_encoding_unless_it_states_its_own(version):
    held = "Север" if version == 118 else "Север".encode("cp1251").decode("latin-1")
    file = io.BytesIO()
    pd.DataFrame({"x": [1], "region": [held]}).to_stata(file, version=version, write_index=False)
    assert read_table(file.getvalue(), ReadOptions(encoding="cp1251")).rows() == [(1, "Север")]


def test_a_sheet_may_be_larger_than_a_plain_zip_file_holds(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10_000)
    frame = pl.DataFrame({"x": range(2000), "y": 0.5})
    assert read_table(table_bytes(frame, "xlsx")).equals(frame)

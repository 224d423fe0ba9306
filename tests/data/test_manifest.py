import numpy as np
import pandas as pd
import pytest

from dctn_ext.data import load_dataset

CLEAN = "file,type,severity,fs\nraw/a.npy,normal,,12000\nraw/b.npy,inner,007,48000\nraw/c.npy,inner,014,12000\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "raw").mkdir()
    for name, signal in zip("abc", np.random.default_rng(0).normal(size=(3, 100)), strict=True):
        np.save(tmp_path / "raw" / name, signal)

    def load(content, **options):
        (tmp_path / "Manifest.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_dataset(tmp_path, **options)

    return load


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace("48000", "48000,0"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title, empty rows and trailing separators": "Rig 4, spring\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
    "letter case and units": CLEAN.replace("file,type,severity,fs", "File,TYPE,Severity,Fs (Hz)"),
    "a type in another case": CLEAN.replace("inner,014", "Inner,014"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": ("Prüfstand\n" + CLEAN).encode("cp1252"),
    "backslashes": CLEAN.replace("/", "\\"),
    "no severity spelled out": CLEAN.replace("normal,", "normal,N/A"),
    "rates as typed": CLEAN.replace("48000", "48 000 Hz"),
    "another column": CLEAN.replace("fs\n", "fs,notes\n").replace("48000", '48000,"loud,\nthen quiet"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(load, form):
    dataset = load(FORMS[form])
    assert [(each.type, each.severity, each.recording.fs) for each in dataset.examples] == [
        ("normal", None, 12000),
        ("inner", "007", 48000),
        ("inner", "014", 12000),
    ]
    assert dataset.tree == {"normal": ["normal"], "inner": ["inner/007", "inner/014"]}
    assert dataset.fs == 12000


REFUSED = {
    "needs a header row": CLEAN.replace("severity", "size"),
    "two columns named fs": CLEAN.replace("fs", "fs,FS"),
    "lists no recordings": "file,type,severity\n",
    "line 3: there is no file .*x.npy": CLEAN.replace("b.npy", "x.npy"),
    "line 2: the type is missing": CLEAN.replace("normal", ""),
    "line 2: the type .* control character": CLEAN.replace("normal", "normal\a"),
    "line 3 has 5 values": CLEAN.replace("48000", "48,000"),
    "line 3: the mark in fs '48.000' is ambiguous": CLEAN.replace("48000", "48.000"),
    "line 3: fs must be a positive number": CLEAN.replace("48000", "48k"),
    "line 3: a quote is left open": CLEAN.replace("fs\n", "fs,notes\n").replace("48000", '48000,"loud'),
    "lines 3 and 4 both list b.npy": CLEAN.replace("c.npy", "../raw/b.npy"),
    "only one has a severity": CLEAN.replace("014", ""),
    "one severity as '007' and '7'": CLEAN.replace("014", "7"),
    "b.npy: the sampling rate is not stated": CLEAN.replace("48000", ""),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(load, message):
    with pytest.raises(ValueError, match=message):
        load(REFUSED[message])


def test_optional_columns_and_defaults(load, tmp_path):
    (tmp_path / "two.csv").write_text("x,y\n1.5,2.5\n0.5,4.5\n2.5,3.5\n")
    text = "file,type,severity,rpm,channel,bearing,condition\ntwo.csv,outer,2,1797.5,1.0,B1,cold\n"
    dataset = load(text, fs=100, channel="x")
    (example,) = dataset.examples
    assert (example.rpm, example.bearing, example.condition) == (1797.5, "B1", "cold")
    assert (example.recording.signal.tolist(), example.recording.fs, dataset.channel) == ([2.5, 4.5, 3.5], 100, "y")


def test_a_folder_without_labels_says_what_it_needs(tmp_path):
    with pytest.raises(ValueError, match=r"neither a manifest\.csv"):
        load_dataset(tmp_path)


def test_a_workbook_and_a_selection(load, tmp_path):
    rows = [["raw/a.npy", "normal", None, 12000, 0], ["raw\\b.npy", "inner", "007", 12000, 0]]
    table = pd.DataFrame(
        [*rows, ["raw/c.npy", "inner", "007", 12000, 1]], columns=["File", "Type", "Severity", "fs", "Load"]
    )
    table.to_excel(tmp_path / "manifest.xlsx", startrow=2, startcol=1, index=False)
    dataset = load_dataset(tmp_path, select={"load": 0})
    assert [each.label for each in dataset.examples] == ["normal", "inner/007"]
    assert dataset.left_out == {"c.npy": "load=1 is not selected"}


def test_every_bad_file_is_named(load):
    with pytest.raises(ValueError, match=r"a.npy: the sampling rate.*\n.*c.npy: the sampling rate"):
        load(CLEAN.replace("12000", ""))


@pytest.mark.parametrize("spelling", ["inner.", "in_ner", "\N{FULLWIDTH LATIN SMALL LETTER I}nner"])
def test_one_type_in_two_spellings(load, spelling):
    with pytest.raises(ValueError, match="lines 3 and 4 spell one type as"):
        load(CLEAN.replace("inner", spelling, 1))

import base64
import csv
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from dctn_ext.analysis.page import Cell, Page
from dctn_ext.analysis.tables import write_csv

AWKWARD = '<b a="1">$\\oops$ & 内圈'


def figure_texts(html):
    (svg,) = re.findall(r"base64,([^\"]+)", html)
    return [each.text for each in ElementTree.fromstring(base64.b64decode(svg)).findall(".//{*}text")]


def test_all_text_is_escaped():
    page = Page(AWKWARD)
    page.heading(AWKWARD, anchor=AWKWARD)
    page.paragraph(AWKWARD)
    page.note(AWKWARD)
    page.verdict(AWKWARD, AWKWARD)
    page.table([AWKWARD] * 3, [[AWKWARD, Cell(AWKWARD, link=AWKWARD), Cell(AWKWARD, 0.5, 1, strong=True)]], AWKWARD)
    html = page.html()
    assert "<b " not in html
    assert html.count("&lt;b a=&#34;1&#34;&gt;") == 16


@pytest.mark.filterwarnings("error")
def test_text_in_a_figure_stays_text_and_log_axes_have_plain_numbers():
    page = Page()
    with page.figure("caption") as figure:
        axes = figure.subplots()
        axes.bar([AWKWARD, "bell\a"], [2, 300], log=True)
    assert {AWKWARD, "bell\ufffd", "10", "100"} <= set(figure_texts(page.html()))


def test_a_dense_line_does_not_swell_the_page():
    page = Page()
    with page.figure("noise") as figure:
        figure.subplots().plot(np.random.default_rng(0).normal(size=50_000))
    assert len(page.html()) < 150_000


def test_numbers_are_rounded_and_gaps_are_dashes():
    page = Page()
    page.table(list("abcde"), [[np.float32(1 / 3), 123456, 51200.0, None, float("nan")]])
    assert re.findall(r'<td class="number">(.*?)</td>', page.html()) == ["0.3333", "123456", "51200", *"\u2013" * 2]


def test_pages_from_other_processes_join_and_names_need_not_be_utf8(tmp_path):
    part, page = Page("part"), Page("whole")
    part.paragraph("caf\udce9")
    page.extend(pickle.loads(pickle.dumps(part)))
    page.write(tmp_path / "page.html")
    assert "<p>caf\\udce9</p>" in (tmp_path / "page.html").read_text()


def test_text_in_a_csv_file_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    names = ["=1+1", " +1", "-x", "@SUM(A1)", "a;=1", 'say "1,2"', "007", "内圈"]
    write_csv(tmp_path / "table.csv", names, [[-1.5, np.float32(0.5), np.int64(-3), None, np.nan, 1e-9, 7, "a-b"]])
    assert (tmp_path / "table.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)) == [
            ["'=1+1", "' +1", "'-x", "'@SUM(A1)", "a;'=1", 'say "1,2"', "007", "内圈"],
            [-1.5, 0.5, -3, "", "", 1e-9, 7, "a-b"],
        ]

import csv

from insulator.evaluation.tables import Section, latex, markdown, write_csv

SECTION = Section("Accuracy (%)", {"Row": ["C2f_DG", "[a|b](c) <i> & $5"], "mAP50": ["1.0 [0.5, 2.0]", "not run"]})


def test_markdown_keeps_names_as_text():
    assert markdown("T", [SECTION]).splitlines()[4:] == [
        "| Row | mAP50 |",
        "|---|---|",
        "| C2f_DG | 1.0 [0.5, 2.0] |",
        r"| [a\|b]\(c) \<i> \& \$5 | not run |",
    ]


def test_latex_keeps_names_as_text():
    lines = latex("T", [SECTION]).splitlines()
    assert r"\caption{T. Accuracy (\%).}" in lines
    assert r"C2f\_DG & 1.0 {[}0.5, 2.0{]} \\" in lines
    assert r"{[}a\textbar{}b{]}(c) \textless{}i\textgreater{} \& \$5 & not run \\" in lines


def test_csv_keeps_numbers_as_numbers_and_names_as_text(tmp_path):
    write_csv([{"Row": "=1+1"}, {"Row": "é, b", "Gain": -0.25}], tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert list(csv.reader(stream)) == [["Row", "Gain"], ["'=1+1", ""], ["é, b", "-0.25"]]

"""Class names in any script, on a machine that has a font for them and on one that has none."""

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image

from insulator.core import drawing, fonts
from insulator.datasets.sheet import write_sheet
from insulator.evaluation.outputs import annotate
from insulator.evaluation.plots import plot_confusion, plot_history, plot_precision_recall
from insulator.evaluation.scored import Scored

CLASSES = ("изолятор", "破损")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def installed(monkeypatch):
    paths = []
    monkeypatch.setattr(fonts, "_installed", lambda: paths)
    monkeypatch.setattr(drawing, "_numbered", set())
    drawing.fonts_and_gaps.cache_clear()
    yield paths
    drawing.fonts_and_gaps.cache_clear()


def block_font(path):
    """Each of its two characters is a filled square."""
    pen, builder = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0))
    for corner in ((0, 800), (1000, 800), (1000, 0)):
        pen.lineTo(corner)
    pen.closePath()
    builder.setupGlyphOrder([".notdef", "block"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, CLASSES[1]), "block"))
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "block": pen.glyph()})
    builder.setupHorizontalMetrics(dict.fromkeys((".notdef", "block"), (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Blocks", "styleName": "Regular", "psName": "Blocks"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return path


def draw_everything(photos, folder):
    records, found = photos(([(0, 0, 0), (1, 50, 50)], [(0, 0, 0, 0.9), (1, 50, 50, 0.9)]))
    object.__setattr__(records[0], "path", folder / "照片.png")
    Image.new("RGB", (200, 200)).save(records[0].path)
    scored = Scored(records, found, CLASSES, dict.fromkeys(CLASSES, 0.5))
    plot_precision_recall({"模型": scored}, folder / "pr.png")
    plot_confusion({"model": scored}, folder / "confusion.png")
    plot_history([{"epoch": 1, "loss": 1, "AP50 破损": 50}], folder / "curves.png", CLASSES)
    write_sheet({"train": records}, CLASSES, folder / "sheet.png")
    annotate(scored, 0)


def test_an_installed_font_is_used_in_pictures_and_in_vector_plots(installed, photos, tmp_path, capsys, caplog):
    installed.append(block_font(tmp_path / "blocks.ttf"))
    draw_everything(photos, tmp_path)
    assert not capsys.readouterr().err and not [each for each in caplog.records if each.levelname == "WARNING"]
    for name in ("pr", "confusion", "curves"):
        assert b"+Blocks" in (tmp_path / f"{name}.pdf").read_bytes()
    picture = Image.new("RGB", (100, 30))
    drawing.draw_text(picture, 0, 0, "破损 0.9", "white", 20)
    assert np.asarray(picture)[5:19, 1:39].min() == 255
    assert np.asarray(picture)[:, 42:].any()  # the digits come from another font


def test_with_no_font_a_class_becomes_its_number_and_one_note_says_so(installed, photos, tmp_path, capsys):
    draw_everything(photos, tmp_path)
    assert drawing.legible(CLASSES) == ["изолятор", "class 1"]
    [note] = capsys.readouterr().err.splitlines()
    assert "class 1 is 破损" in note
    assert b"/Subtype /Image" not in (tmp_path / "pr.pdf").read_bytes()

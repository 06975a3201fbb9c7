"""Make the manual's pictures in docs/pictures, from rendered scenes and the shipped model.

It needs Chromium and Poppler. benchmarks/publish.py draws the plots of the papers' tables.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import FancyBboxPatch
from PIL import Image, ImageOps
from playwright.sync_api import Page, sync_playwright

from insulator.apis import load_detector
from insulator.core.drawing import draw_boxes, sheet_of
from insulator.core.photo import Photo
from insulator.datasets.synthetic.designs import Material, design
from insulator.datasets.synthetic.paint import Dice, over
from insulator.datasets.synthetic.scene import VARIED
from insulator.datasets.synthetic.strings import Bundle, Pose
from insulator.datasets.synthetic.surroundings import lattice
from insulator.inference.detector import Detector

OUT = Path(__file__).parents[1] / "docs" / "pictures"
STOCK, CHANGED = "#e9edf2", "#ffd9a0"  # a layer of YOLOv5s, and one that a paper changes

type Cell = tuple[float, float]  # a column, and a row from the top


def scene(seed: int, material: Material, folder: Path) -> Path:
    """One damaged string before a tower. Training's own scenes are too cluttered to show."""
    dice, sky = Dice(seed), np.linspace((135, 180, 228, 255), (214, 228, 238, 255), 720)
    layer = np.repeat(sky[:, None], 1080, 1).astype(np.uint8)
    lattice(layer, 22, np.array([0.55, 0.58, 0.62]), dice, faces=2)
    layer, front = cv2.GaussianBlur(layer, (0, 0), 2.2), np.zeros_like(layer)
    pose = Pose(np.array([540, 360]), dice(-0.5, 0.5), 52, 14, dice(0.2, 0.4))
    Bundle(design(material, dice), pose, dice, VARIED.socket).draw(layer, front, damage=1, marks=True, at_ends=0)
    over(layer, front)
    Image.fromarray(layer[..., :3]).save(path := folder / f"{seed}.jpg", quality=95)
    return path


def with_findings(detector: Detector, path: Path, width: int) -> Image.Image:
    findings, picture = detector.findings(Photo(path), detector.spec.thresholds), Image.open(path)
    scale = width / picture.width
    picture = picture.resize((width, round(picture.height * scale)), Image.Resampling.LANCZOS)
    labels = [detector.spec.classes.index(each.label) for each in findings]
    captions = [f"{each.label} {each.score:.2f}" for each in findings]
    draw_boxes(picture, scale * np.array([each.box for each in findings]), labels, captions)
    return picture


def finds(folder: Path) -> None:
    detector, sheet = load_detector(), Image.new("RGB", (1206, 400), "white")
    for left, path in ((0, scene(7, "glass", folder)), (606, scene(18, "porcelain", folder))):
        sheet.paste(with_findings(detector, path, 600), (left, 0))
    sheet.save(OUT / "finds.jpg", quality=88, subsampling=0)


def stages(folder: Path) -> None:
    """The very inputs that the two networks are given for one photo."""
    shipped, path, views, windows = load_detector(), scene(3, "glass", folder), [], []

    def network(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        outputs = shipped.network(pixels)
        views.extend(zip(pixels, outputs[2], strict=True))
        return outputs

    def examiner(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        windows.extend(pixels)
        return shipped.examiner(pixels)

    Detector(network, shipped.spec, examiner)([Photo(path)])
    (glance, string_map), (strip, _) = views[0], max(views, key=lambda view: view[0].shape[1] / view[0].shape[0])
    on = cv2.resize(0.6 / (1 + np.exp(-string_map[0])), glance.shape[1::-1])[..., None]
    panels = {
        "A glance maps the strings": (glance * (1 - on) + on * (255, 200, 0)).astype(np.uint8),
        "Each is cut out level": strip,
        **({"Each candidate gets a window": np.hstack(windows[:2])} if windows else {}),
        "The findings": with_findings(shipped, path, 480),
    }
    figure, cells = plt.subplots(1, len(panels), figsize=(3.25 * len(panels), 2.5), layout="constrained")
    for axes, (title, pixels) in zip(cells, panels.items(), strict=True):
        axes.imshow(pixels)
        axes.set_title(title, loc="left", y=1, pad=6)
        axes.set(anchor="N", frame_on=False, xticks=[], yticks=[])
    figure.savefig(OUT / "stages.jpg", pil_kwargs=dict(quality=88, subsampling=0))


def pages(folder: Path) -> None:
    """The app's sample from its card to its work order, as docs/first_flight.md does it."""
    command = [sys.executable, "-m", "insulator", "app", "--sample", "--no-browser"]
    home = dict(HOME=str(folder), XDG_DATA_HOME=str(folder), LOGNAME="Sample")  # apart from your own flights
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | home) as app,
        ExitStack() as stack,
        sync_playwright() as playwright,
    ):
        stack.callback(app.terminate)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        start = browser.new_context(viewport=dict(width=1280, height=760)).new_page()
        start.context.set_default_timeout(180_000)

        def shoot(page: Page, name: str) -> None:
            page.wait_for_timeout(3000)
            page.screenshot(path=OUT / name, quality=85)

        start.goto(app.stdout.readline().split()[-1])
        start.wait_for_selector("#of-towers *")
        shoot(start, "app.jpg")
        start.click("#start")
        with start.expect_popup() as opened:
            start.click("#review")
        shoot(review := opened.value, "overview.jpg")
        review.click("#start")
        shoot(review, "review.jpg")
        for _ in range(4):
            review.keyboard.press("c")
            review.wait_for_timeout(2000)
        order = start.request.get(start.locator("#pdf").evaluate("link => link.href")).body()
        start.click("#quit")
    (folder / "order.pdf").write_bytes(order)
    subprocess.run(["pdftoppm", "-png", "-r", "75", "-l", "2", folder / "order.pdf", folder / "page"], check=True)
    first, second = (ImageOps.expand(Image.open(path), 1, "grey") for path in sorted(folder.glob("page-*.png")))
    sheet_of([[("The stops", first), ("An entry for each defect", second)]]).save(OUT / "work_order.jpg", quality=85)


def diagram(name: str, boxes: Mapping[Cell, tuple[str, str]], paths: list[list[Cell]]) -> None:
    """A backbone in column 0, a neck and the three heads. An arrow follows each path, from edge to edge."""
    last = max(boxes)[0] + 1
    boxes = {**boxes, **{(last, row): (f"Head, stride {2**row * 2}", STOCK) for row in (2, 3, 4)}}
    paths = [*paths, [(0, row) for row in range(5)], *([(last - 1, row), (last, row)] for row in (2, 3, 4))]
    figure, axes = plt.subplots(figsize=(2.2 * (last + 1), 4.6), layout="constrained")
    axes.set(xlim=(-0.45, last + 0.45), ylim=(4.4, -0.4))
    axes.axis("off")
    patches = {}
    for (x, y), (text, colour) in boxes.items():
        patch = FancyBboxPatch((x - 0.37, y - 0.27), 0.74, 0.54, "round,pad=0.02", fc=colour, ec="#66707c")
        patches[x, y] = axes.add_patch(patch)
        axes.text(x, y, text, ha="center", va="center", size=9)
    for start, end in (pair for path in paths for pair in pairwise(path)):
        style = dict(
            arrowstyle="-|>", color="#39424e", patchA=patches[start], patchB=patches[end], shrinkA=0, shrinkB=0
        )
        axes.annotate("", end, start, arrowprops=style)
    axes.text(last + 0.39, 0, "Orange marks what differs from YOLOv5s.\nNumbers are channels.", ha="right", va="center")
    figure.savefig(OUT / name, dpi=110)


def networks() -> None:
    rows = {row: [(column, row) for column in range(4)] for row in (2, 3, 4)}
    diagram(
        "insulator_yolo.png",
        {
            (0, 0): ("Denoise and sharpen\n6×6 stem, 32", CHANGED),
            (0, 1): ("P2: 3×3, Ghost-SE, 64", CHANGED),
            (0, 2): ("P3: 3×3, 2 Ghost-SE, 128", CHANGED),
            (0, 3): ("P4: 3×3, 3 Ghost-SE, 256", CHANGED),
            (0, 4): ("P5: 3×3, Ghost-SE,\nCBAM, SPPF, 512", CHANGED),
            (1, 2): ("Weighted sum (eq. 22)\nC3, 128", CHANGED),
            (1, 3): ("Weighted sum (eq. 22)\nC3, 256", CHANGED),
            (1, 4): ("1×1, 512", STOCK),
            (2, 2): ("The top-down map", STOCK),
            (2, 3): ("Two sums (eq. 23, 24),\nalso with P4; C3, 256", CHANGED),
            (2, 4): ("Two sums (eq. 23, 24)\nC3, 512", CHANGED),
        },
        [*(row[:3] for row in rows.values()), [(1, 4), (1, 3), (1, 2)], [(2, 2), (2, 3), (2, 4)]],
    )
    diagram(
        "ml_yolov5.png",
        {
            (0, 0): ("6×6 stem, 32", STOCK),
            (0, 1): ("P2: DSC, C2f, 64", CHANGED),
            (0, 2): ("P3: DSC, C3, 128", CHANGED),
            (0, 3): ("P4: DSC, C3, 256", CHANGED),
            (0, 4): ("P5: DSC, C3, SPPF, 512", CHANGED),
            (1, 1.5): ("DSC, 128", CHANGED),
            (1, 2.5): ("DSC, 256", CHANGED),
            (2, 2): ("Concatenate, 384\nC2f_DG, 192", CHANGED),
            (2, 3): ("Concatenate, 768\nC2f_DG, 384; 1×1, 128", CHANGED),
            (2, 4): ("1×1, 256", STOCK),
            (3, 2): ("The top-down map", STOCK),
            (3, 3): ("Concatenate, 256\nC2f_DG, 256", CHANGED),
            (3, 4): ("Concatenate, 512\nC2f_DG, 512", CHANGED),
        },
        [
            *([row[0], *row[2:]] for row in rows.values()),
            [(0, 1), (1, 1.5), (2, 2)],
            [(0, 2), (1, 2.5), (2, 3)],
            [(2, 4), (2, 3), (2, 2)],
            [(3, 2), (3, 3), (3, 4)],
        ],
    )


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    networks()
    with TemporaryDirectory() as scratch:
        for make in (finds, stages, pages):
            make(Path(scratch))

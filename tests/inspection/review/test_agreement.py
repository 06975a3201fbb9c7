"""The page works out defects and towers by itself. Over random flights and logs, it agrees with the reports."""

import random
from importlib.resources import files

import msgspec
import pytest

from insulator.inference.boxes import Place
from insulator.inspection import Box, Flight, Position, Shot, Tower
from insulator.inspection.records import Before, Record, Settings
from insulator.inspection.reports.page_data import page_data
from insulator.review import Changes, Edit, Origin

LABELS = ("broken", "flashover", "insulator", "damper")
SETTINGS = Settings(
    "m", "p", "r", dict.fromkeys(LABELS, 0.1), "insulator", {"broken": 2, "flashover": 1}, [], 50, 1, ["damper"]
)
IDS = [f"D-{letter}" for letter in "ABCDEF"]
CHANGES = {
    "verdict": ["confirmed", "rejected", "rejected", "repaired", "cleared", None],
    "label": [*LABELS, "rust"],
    "priority": ["urgent", "high", "normal", "low", None],
    "note": ["", "a", "b"],
    "defect": IDS,
    "disc": [(2, 3), (7, 13), None],
    "lost": [0, 2, None],
}
IN_PAGE = """
for (const edit of later) allDefects() && absorb(edit);  // as the page does, which keeps what it has worked out
const defects = allDefects();
const towers = rankPlaces(defects).filter((place) => place.at);
return [
  defects.map((each) => [
    each.marks.map(({ origin }) => origin.score ?? 1).sort((a, b) => a - b), each.counted.length,
    each.place.at ? each.place.id : null,
    each.label, each.state, each.lost, severityOf(each).lost, severityOf(each).urgency,
    each.note.split("\\n").sort(), each.change ?? null, each.disc ?? null, each.kind ?? null,
  ]),
  towers.map((each) => [each.id, each.status.replace("-", " "), changeOf(each), stringsSeen(each), isChecked(each)]),
];
"""


def in_reports(flight):
    defects = [
        [
            *(sorted(one.box.score for one in each.sightings), each.views, each.tower and each.tower.id),
            *(each.label, each.state, each.lost, each.lost_in_string, each.urgency, sorted(each.note.split("\n"))),
            *(each.change, each.disc and [each.disc, each.discs], each.kind),
        ]
        for each in flight.defects
    ]
    towers = [
        [each.tower.id, each.status, each.change or "", each.strings_seen, bool(each.checked_by)]
        for each in flight.towers
    ]
    return [defects, towers]


def some_record(pick):
    names, scores, shots = ["T1", "T2", "T3"], iter(pick.sample(range(100, 999), 99)), []
    for number in range(5):
        boxes = [
            Box(
                "insulator",
                next(scores) / 1000,
                (0, top, width, top + 40),
                unexamined=pick.choice([None] * 4 + ["blurred", "no second look"]),
            )
            for top, width in [(0, 300), (100, 320)][: pick.randrange(3)]
        ]
        for left, top in pick.sample([(10, 5), (100, 5), (200, 5), (10, 105), (10, 200)], pick.randrange(4)):
            ends, missing = (0, top, pick.choice([120, 300]), top), pick.choice([None, 0, 1, 2])
            place = pick.choice([None, Place(ends, 5, missing, None, pick.choice([None, 4, 13]))])
            name = pick.choice(IDS)
            group = pick.choice([None, None, name]) if name not in [box.group for box in boxes] else None
            label = LABELS[IDS.index(name) % 2]
            box = Box(label, next(scores) / 1000, (left, top, left + 30, top + 30), None, None, place, group, name)
            boxes.append(box._replace(lapsed=pick.random() < 0.2))
        tower, kept = pick.choice([*names, None]), pick.random() < 0.25
        shots.append(
            Shot(
                f"{number}.jpg", width=320, height=240, boxes=tuple(boxes), digest=str(number) * 32, tower=tower,
                kept=kept, rival=pick.choice([None] * 6 + [name for name in names if tower and name != tower]),
                flight=pick.choice([None, "spring"]) if kept else None,
            )
        )  # fmt: skip
    return Record(
        "f", SETTINGS, shots, [Tower(name, Position(47, 8), strings=pick.choice([None, 2, 3])) for name in names], 3,
        strings={name: pick.randrange(4) for name in names},
        before={name: Before(pick.random() < 0.5, pick.random() < 0.5) for name in names},
        inherited=frozenset(pick.sample(IDS, 2)),
    )  # fmt: skip


def some_log(pick, record):
    """Edits by three people who each have seen some of the others', of a few boxes, of a drawn one, and of photos."""
    boxes = [(shot, box.origin) for shot in record.shots for box in shot.boxes]
    drawn = pick.choice(record.shots), Origin("broken", (250, 5, 280, 35))
    targets, log = [*pick.sample(boxes, min(4, len(boxes))), drawn, (pick.choice(record.shots), None)], []
    for number in range(pick.randrange(30)):
        shot, origin = pick.choice(targets)
        own = [edit.id for edit in log if (edit.photo, edit.origin) == (shot.key, origin) and not edit.undoes]
        changes = {
            name: pick.choice(CHANGES[name])
            for name in pick.sample([*CHANGES, "verdict", "verdict"], pick.randint(1, 2))
        }
        if origin is None:
            changes = pick.choice([{"checked": True}, {"checked": False}, {"strings": 3}])
        elif origin is drawn[1] and not own:
            changes = {"verdict": "confirmed"}
        elif pick.random() < 0.1:
            changes["box"] = tuple(at + 2 for at in origin.box)
        head = f"{pick.random():.6f}", pick.choice("ABC"), f"{number // 2:03}", shot.key, shot.file, origin
        if own and pick.random() < 0.1:
            log.append(Edit(*head, undoes=pick.choice(own)))
        else:
            log.append(Edit(*head, Changes(**changes), tuple(each for each in own if pick.random() < 0.7)))
    return log


@pytest.mark.slow
def test_the_page_and_the_reports_agree(browser, tmp_path):
    """Whether an edit was in the page when it was written, or came later."""
    scripts = [
        (files("insulator.review") / "page" / f"{name}.js").read_text() for name in ("figures", "flight", "edits")
    ]
    cases, expected = [], []
    for seed in range(400):
        record = some_record(pick := random.Random(seed))
        log = some_log(pick, record)
        written = pick.choice([0, len(log) // 2, len(log)])
        data = page_data(Flight(tmp_path, record, log[:written]))
        cases.append([msgspec.json.encode(each, enc_hook=list).decode() for each in (data, log[written:])])
        expected.append(in_reports(Flight(tmp_path, record, log)))
    found = browser.new_page().evaluate(
        """([source, cases]) => {
            const run = new Function("document", "later", source);
            const holding = (data) => ({getElementById: () => ({textContent: data})});
            return JSON.stringify(cases.map(([data, later]) => run(holding(data), JSON.parse(later))));
        }""",
        ["\n".join([*scripts, IN_PAGE]), cases],
    )
    for seed, (ours, theirs) in enumerate(zip(msgspec.json.decode(found), expected, strict=True)):
        assert ours == theirs, f"seed {seed}"
    assert len({defect[4] for defects, _ in expected for defect in defects}) == 5  # every state came up

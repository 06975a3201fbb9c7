"""Edits are never lost and never land on another defect, whoever made them and whatever is run next."""

import json
import shutil
from itertools import count, permutations

import msgspec
import numpy as np
import pytest

from insulator.cli.main import main
from insulator.core.errors import InsulatorError
from insulator.datasets.read import read
from insulator.inspection import Flight, inspect, review
from insulator.review import Edit

B, C, A = ("100MEDIA/B.JPG", "broken"), ("101MEDIA/B.JPG", "flashover"), ("100MEDIA/A0.JPG", "broken")
B2 = ("100MEDIA/B.JPG", "flashover")
SERIAL = count(10)


def find(flight, where):
    return next(each for each in flight.findings if (each.shot.file, each.box.label) == where)


def edit(flight, where, author="Ada", replaces=(), undoes=None, drawn=None, **changes):
    shot = next(shot for shot in flight.shots if shot.file == where[0])
    box = None if drawn else find(flight, where).box
    origin = {"label": where[1], "box": drawn or box.origin.box, "score": box and box.score}
    number = next(SERIAL)
    head = {"id": str(number), "author": author, "time": f"{number:06}", "photo": shot.key, "file": shot.file}
    links = {"replaces": [each["id"] for each in replaces], "undoes": undoes and undoes["id"]}
    return head | links | {"origin": origin, "set": changes}


def save(flight, *edits, **document):
    path = flight.folder.parent / f"verdicts {next(SERIAL)}.json"
    path.write_text(json.dumps(document or {"version": 2, "edits": edits}))
    return path


def judged(flight, verdicts):
    return save(flight, *(edit(flight, where, verdict=verdict) for where, verdict in verdicts.items()))


VERDICTS = {B: "rejected", B2: "confirmed", C: "rejected"}


def test_verdicts_reach_every_output(tmp_path, model, card, table):
    out = tmp_path / "out"
    flight = inspect(card, out, model=model, towers=card / "towers.csv", formats=["csv", "geojson", "coco"])
    assert main(["review", str(out), str(judged(flight, VERDICTS))]) == 0
    towers = [(row["tower"], row["status"], row["worst_label"]) for row in table(out / "tower_ranking.csv")]
    assert towers[:2] == [("A", "defects", "broken"), ("B", "defects", "flashover")]
    assert ("C", "no findings", "") in towers
    assert [row["verdict"] for row in table(out / "findings.csv")] == ["", "", "", "confirmed", "rejected", "rejected"]
    assert len(json.loads((out / "findings.geojson").read_text())["features"]) == 6 + 4
    assert len(json.loads((out / "detections.json").read_text())) == 6 + 4
    assert len(json.loads((out / "prelabels.coco.json").read_text())["annotations"]) == 6 + 4


RERUNS = {
    "a folder further down": lambda card: {"paths": [card / "100MEDIA", card / "101MEDIA/B.JPG"]},
    "a second card": lambda card: {"paths": [card, shutil.copytree(card / "101MEDIA", card.with_name("other"))]},
    "renamed photos": lambda card: {
        "paths": [path.rename(path.with_name(f"x{path.name}")) for path in list(card.glob("*/*"))]
    },
    "a model with other boxes": lambda card: {"paths": card, "preset": "fast", "score": 0.4},
}


@pytest.mark.parametrize("rerun", RERUNS)
def test_verdicts_follow_their_defects_through_a_rerun(flight, model, card, rerun):
    review(flight.folder, judged(flight, VERDICTS))
    again = inspect(out=flight.folder, model=model, towers=card / "towers.csv", **RERUNS[rerun](card))
    assert [(each.tower.id, each.box.label, each.verdict) for each in again.findings[3:]] == [
        ("B", "flashover", "confirmed"),
        ("B", "broken", "rejected"),
        ("C", "flashover", "rejected"),
    ]


def test_a_confirmed_defect_outlives_the_model_and_a_rejection_waits_for_it(flight, model, card):
    review(flight.folder, judged(flight, VERDICTS))
    blind = inspect(card, flight.folder, model=model, score=0.85)
    assert [(each.shot.file, each.box.label, each.verdict) for each in blind.findings] == [
        (*B2, "confirmed"),
        (*C, "rejected"),
    ]
    assert "Open defects: 4" in inspect(card / "101MEDIA", flight.folder, model=model).summary()
    assert find(inspect(card, flight.folder, model=model), B).verdict == "rejected"


def test_a_rejection_does_not_reach_a_neighbour_or_another_class(flight):
    beside, other = edit(flight, A, verdict="rejected"), edit(flight, A, verdict="rejected")
    beside["origin"]["box"], other["origin"]["label"] = (84, 96, 116, 128), "flashover"
    assert find(review(flight.folder, save(flight, beside, other)), A).verdict is None


def test_merging_loses_nothing_in_any_order(flight, tmp_path):
    hers = [edit(flight, B, verdict="confirmed"), edit(flight, C, verdict="rejected"), edit(flight, A, note="bolt")]
    slip = edit(flight, C, "Ben", verdict="confirmed")
    his = [
        edit(flight, B, "Ben", verdict="rejected"),
        slip,
        edit(flight, C, "Ben", undoes=slip),
        edit(flight, A, "Ben", verdict="confirmed"),
    ]
    later = [*hers, edit(flight, A, replaces=[hers[2]], note="two bolts")]
    for number, files in enumerate(list(permutations([hers, his, later]))[::2]):
        copy = shutil.copytree(flight.folder, tmp_path / f"copy {number}")
        merged = review(copy, [save(flight, *edits) for edits in files], dataset=False)
        assert [find(merged, where).verdict for where in (A, B, C)] == ["confirmed", "disputed", "rejected"]
        assert (find(merged, A).note, find(merged, B).reviewed_by) == ("two bolts", ("Ada", "Ben"))
        assert find(merged, B) in merged.standing
    review(flight.folder, save(flight, edit(flight, B, replaces=[hers[0], his[0]], verdict="rejected")))
    assert find(review(flight.folder, copy), B).verdict == "rejected"  # another report's folder merges too


def test_drawn_boxes(flight):
    missed, box = ("101MEDIA/D.JPG", "broken"), (100, 100, 130, 130)
    edits = [
        edit(flight, missed, drawn=box, verdict="confirmed"),
        edit(flight, missed, "Ben", drawn=(102, 98, 131, 133), verdict="confirmed"),
        edit(flight, A, verdict="rejected"),  # and she draws it better
        edit(flight, A, drawn=(62, 94, 98, 130), verdict="confirmed"),
        edit(flight, ("101MEDIA/E.JPG", "insulator"), drawn=box, verdict="confirmed"),
    ]
    merged = review(flight.folder, save(flight, *edits))
    assert find(merged, missed).reviewed_by == ("Ada", "Ben")
    assert [each.verdict for each in merged.findings if each.shot.file == A[0]] == ["confirmed", "rejected"]
    assert {each.tower.id: each.status for each in merged.towers}.items() >= {
        "D": "defects",
        "E": "no findings",
    }.items()


def test_a_box_drawn_over_a_finding_keeps_its_shape_and_deleting_it_rejects_nothing(flight):
    drawn = edit(flight, A, drawn=(60, 90, 100, 130), verdict="confirmed")
    finding = find(review(flight.folder, save(flight, drawn)), A)
    assert (finding.verdict, finding.box.corners) == ("confirmed", (60, 90, 100, 130))
    deleted = edit(flight, A, replaces=[drawn], drawn=(60, 90, 100, 130), verdict="rejected")
    finding = find(review(flight.folder, save(flight, deleted)), A)
    assert (finding.verdict, finding.box.corners) == (None, (64, 96, 96, 128))


CLASHES = {
    "another class": ({"verdict": "confirmed"}, {"verdict": "confirmed", "label": "flashover"}),
    "another class, with no verdict": ({"verdict": "confirmed"}, {"label": "flashover"}),
    "rejected though urgent": ({"priority": "urgent"}, {"verdict": "rejected"}),
    "repaired though confirmed": ({"verdict": "confirmed"}, {"verdict": "repaired"}),
}


@pytest.mark.parametrize(("ada", "ben"), CLASHES.values(), ids=CLASHES)
def test_reviewers_who_contradict_each_other_unawares_are_in_dispute(flight, ada, ben):
    def outcome(*edits):
        defects = Flight(flight.folder, flight.record, msgspec.convert(edits, list[Edit])).defects
        return next((each.state, each.by) for each in defects if each.id == find(flight, A).defect)

    hers, his = edit(flight, A, **ada), edit(flight, A, "Ben", **ben)
    assert outcome(hers, his) == ("disputed", ("Ada", "Ben"))
    assert outcome(hers, edit(flight, A, "Ben", [hers], **ben))[0] != "disputed"
    settling = edit(flight, A, "Cy", [hers, his], verdict="confirmed", label="broken")
    assert outcome(hers, his, settling) == ("confirmed", ("Cy",))


def test_deleting_what_another_drew_takes_a_second_opinion(flight):
    missed, box = ("101MEDIA/D.JPG", "rust"), (100, 100, 130, 130)
    hers = edit(flight, missed, drawn=box, verdict="confirmed")
    his = edit(flight, missed, "Ben", [hers], drawn=box, verdict="rejected")
    merged = review(flight.folder, save(flight, hers, his))
    assert (find(merged, missed).verdict, find(merged, missed).reviewed_by) == ("disputed", ("Ada", "Ben"))
    assert "1 edit by Ada, 1 edit by Ben" in merged.summary()
    again = edit(flight, missed, "Ben", [hers, his], drawn=box, verdict="rejected")
    assert "rust" not in {each.label for each in review(flight.folder, save(flight, again)).defects}


@pytest.mark.parametrize("loss", ["deleted", "emptied", "an old copy"])
def test_a_lost_log_is_put_back(flight, loss):
    log = flight.folder / "review.sqlite"
    review(flight.folder, judged(flight, {B: "rejected"}), dataset=False)
    old = log.read_bytes()
    edits = review(flight.folder, judged(flight, {C: "confirmed"}), dataset=False).edits
    log.unlink() if loss == "deleted" else log.write_bytes(old * (loss == "an old copy"))
    again = review(flight.folder, dataset=False)
    assert (again.edits, find(again, C).verdict) == (edits, "confirmed")
    assert "Put back" in again.summary()


def test_the_last_copy_of_a_photo_is_never_deleted(flight, card, model, say):
    review(flight.folder, judged(flight, VERDICTS))
    content = (card / C[0]).read_bytes()
    (card / C[0]).unlink()
    flight = review(inspect(card, flight.folder, model=model).folder)
    assert (flight.folder / "reviewed/images/train/101MEDIA_B.JPG").read_bytes() == content
    defect = next(each for each in flight.defects if each.tower.id == "C")
    flight = review(say(flight, defect, verdict=None).folder)  # which takes it out of the dataset
    assert not (flight.folder / "reviewed/images/train/101MEDIA_B.JPG").exists()
    review(say(flight, next(each for each in flight.defects if each.id == defect.id), verdict="confirmed").folder)
    assert (flight.folder / "reviewed/images/train/101MEDIA_B.JPG").read_bytes() == content


def test_files_of_the_first_format_never_overrule_each_other(flight, model, card):
    def first_format(verdicts):
        return save(
            flight, version=1, verdicts={find(flight, where).id: verdict for where, verdict in verdicts.items()}
        )

    files = [
        first_format({A: "confirmed", B: "confirmed", C: "rejected"}),
        first_format({A: "confirmed", B: "rejected", C: None, B2: None}),
    ]
    inspect(card.rename(card.with_name("moved")).parent, flight.folder, model=model)  # which changes every id
    merged = review(flight.folder, files)
    verdicts = [find(merged, (f"moved/{file}", label)).verdict for file, label in (A, B, C, B2)]
    assert verdicts == ["confirmed", "disputed", "disputed", None]


def test_the_dataset_holds_only_fully_reviewed_photos(flight):
    review(flight.folder, judged(flight, {B: "rejected"}))
    assert not (flight.folder / "reviewed").exists()
    review(flight.folder, judged(flight, VERDICTS | {(f"100MEDIA/A{n}.JPG", "broken"): "confirmed" for n in range(3)}))
    dataset = read(flight.folder / "reviewed", {}).dataset()
    records = {record.path.name: record for split in dataset.splits.values() for record in split}
    assert len(records) == 5
    assert [dataset.classes[label] for label in records["101MEDIA_B.JPG"].labels] == ["insulator"]
    assert [dataset.classes[label] for label in records["100MEDIA_B.JPG"].labels] == ["insulator", "flashover"]
    np.testing.assert_allclose(records["100MEDIA_B.JPG"].boxes[1], (768, 448, 896, 576), atol=0.01)


def test_another_card_at_the_same_path_never_enters_the_dataset(flight, card, take):
    def dataset():
        return {path.name: path.read_bytes() for path in flight.folder.glob("reviewed/*/train/*")}

    review(flight.folder, judged(flight, VERDICTS))
    before = dataset()
    for path in card.glob("*/*"):
        take(path, at=(1, 2))
    review(flight.folder)
    with pytest.raises(InsulatorError, match=r"A0\.JPG is gone or is another file"):
        review(flight.folder, judged(flight, {A: "rejected"}))
    assert (dataset(), len(before)) == (before, 4)
    assert len(review(flight.folder, dataset=False).standing) == 3


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"version": 1, "verdicts": {"0123": "confirmed"}}, "another flight"),
        (
            {"version": 2, "edits": [{"id": "1", "author": "A", "time": "", "photo": "0123", "file": "a"}]},
            "another flight",
        ),
        ({"version": 4}, "newer version"),
        ({"version": 1, "verdicts": {"0123": "maybe"}}, "not a file from .*maybe"),
    ],
)
def test_wrong_verdicts_are_refused(flight, document, message):
    with pytest.raises(InsulatorError, match=message):
        review(flight.folder, [judged(flight, VERDICTS), save(flight, **document)])
    assert not review(flight.folder).edits

"""How a config chooses and changes the stages."""

import pytest

from insulator.config.inference import spec_of
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError
from insulator.inference.stages import Crops, Glance, OneLook, Strips

FOUR_LOOKS = ((0.7, 6), (0.85, 0), (1.0, 5), (1.2, 3))


def stages(config, settings, preset="default"):
    return spec_of(load_config(config, settings), ("insulator", "broken"), preset).stages


@pytest.mark.parametrize(
    ("config", "settings", "expected"),
    [
        ("insulator_rt", {"inference.stages.1.length": 576}, (Glance(), Strips(length=576))),
        ("insulator_rt", {"inference.strips": dict(length=576, closer=2)}, (Glance(closer=2), Strips(length=576))),
        ("insulator_rt", {"inference.glance.sure": 0.5}, (Glance(sure=0.5), Strips())),
        ("insulator_rt", {"inference.second_pass": None}, (OneLook(),)),
        ("insulator_rt", {"synthetic": None}, (Crops(looks=FOUR_LOOKS),)),
        ("insulator_rt", {"model.bbox_head.type": "AnchorFreeHead"}, (Crops(looks=FOUR_LOOKS),)),
        (
            "insulator_rt",
            {"inference.strips": None, "inference.second_pass.length": 300},
            (Crops(length=300, looks=FOUR_LOOKS),),
        ),
        ("insulator_rt_examiner", {"inference.examiner": None}, (Glance(), Strips())),
        ("yolov5s", {"inference.second_pass": {}}, (Crops(),)),
        ("yolov5s", {"inference.stages": [dict(type="Crops", tile=512)]}, (Crops(tile=512),)),
    ],
)
def test_a_stage_is_chosen_by_its_type_and_changed_by_its_name(config, settings, expected):
    assert stages(config, settings) == expected


def test_a_preset_with_stages_of_its_own_takes_no_change_from_inference():
    usual = stages("insulator_rt", {}, "fast")
    assert stages("insulator_rt", {"inference.strips.length": 576}, "fast") == usual
    assert stages("insulator_rt", {"presets.fast.strips.length": 576}, "fast")[1].length == 576


@pytest.mark.parametrize(
    ("config", "settings", "message"),
    [
        ("insulator_rt", {"presets.fast.second_pass.length": 900}, "presets.fast.second_pass would do nothing"),
        ("insulator_rt", {"inference.second_pass.length": 300}, "inference.strips=None"),
        ("insulator_rt", {"inference.examiner.span": 3}, "no stage is Examiner"),
        ("insulator_rt", {"inference.strips.radius": (120, 90)}, "least, most"),
        ("insulator_rt", {"inference.strips.lenght": 9}, "did you mean length"),
        ("insulator_rt", {"inference.stages": [dict(type="Strips")]}, "Glance, Strips"),
        ("insulator_rt", {"inference.stages": [dict(type="Crop")]}, "did you mean Crops"),
        (
            "insulator_rt",
            {"inference.stages": [dict(type=name) for name in ("Glance", "Strips", "Examiner")]},
            "needs model.examiner",
        ),
        ("yolov5s", {"inference.strips.length": 576}, "needs a StringHead"),
        ("yolov5s", {"inference.stages": [dict(type="OneLook")]}, "needs a StringHead"),
        ("yolov5s", {"presets.mine.stages": [dict(type="OneLook")]}, "needs a StringHead"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(config, settings, message):
    with pytest.raises(InsulatorError, match=message):
        load_config(config, settings)

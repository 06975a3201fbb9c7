"""Who overrules whom among a config's bases, its own file and the flags. No data is read, and nothing is built."""

from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mmengine import Config

from insulator.config import load_config
from insulator.config.load import changed, flags_of, teacher_config
from insulator.config.values import overlay, stripped, without
from insulator.core.errors import InsulatorError

YOLOV8 = "mmyolo::yolov8/yolov8_n_syncbn_fast_8xb16-500e_coco.py"
DETR = "mmdet::detr/detr_r18_8xb2-500e_coco.py"
CASCADE = "mmdet::cascade_rcnn/cascade-rcnn_r50_fpn_1x_coco.py"


def trees(**marks):
    """Dicts lie under a and b, and numbers under x and y, since MMEngine refuses to merge the one into the other."""
    leaves = {"x": st.integers(0, 2), "y": st.integers(0, 2)}
    return st.recursive(
        st.fixed_dictionaries({}, optional=leaves | marks),
        lambda inner: st.fixed_dictionaries({}, optional=leaves | marks | {"a": inner, "b": inner}),
    )


@given(trees(), trees(_delete_=st.just(True)))
def test_overlay_is_mmengines_merge_and_changes_neither_side(base, changes):
    base, changes = {"a": base}, {"a": changes}
    before = deepcopy((base, changes))
    expected = Config._merge_a_into_b(*deepcopy((changes, base)))
    assert stripped(overlay(base, changes), "_delete_") == stripped(expected, "_delete_")
    assert (base, changes) == before


def test_without_drops_only_the_dicts_that_it_empties():
    assert without(dict(a=dict(b=dict(c=1)), d={}, e=None), "a.b.c", "d.x", "e.x") == dict(d={}, e=None)


def test_a_value_counts_as_written_even_if_it_is_the_inherited_one(child):
    parent = child("train_dataloader = dict(batch_size=2)", name="parent")  # over a base with batch_size = 4
    assert load_config(child("batch_size = 4", base=parent)).batch_size == 4


def test_changes_through_base_count_as_the_files_own(child):
    assert "momentum" not in load_config(child("del _base_.optimizer.momentum")).optimizer
    with pytest.raises(InsulatorError, match=r"schedule.steps would do nothing while epochs is set"):
        load_config(child("_base_.schedule.steps = 9"))


def test_mmengines_substitutions_work(child, monkeypatch):
    monkeypatch.setenv("EPOCHS", "7")
    config = load_config(child("epochs = {{$EPOCHS:3}}\nseed = {{_base_.image_size}}"))
    assert (config.epochs, config.seed) == (7, 64)


def test_a_librarys_model_is_adapted_however_it_is_reached(child):
    config = load_config(child("model = _base_.model\nmodel.backbone.frozen_stages = 2", base=YOLOV8))
    assert (config.model.backbone.frozen_stages, config.model.bbox_head.head_module.num_classes) == (2, None)
    heads = load_config(child("_base_.model.roi_head.bbox_head[0].num_classes = 2", base=CASCADE)).model.roi_head
    assert [head.num_classes for head in heads.bbox_head] == [2, None, None]
    with pytest.raises(InsulatorError, match="a list of 3 has no item 3"):
        load_config(child("", base=CASCADE), {"model.roi_head.bbox_head.3.num_classes": 2})


def test_a_librarys_replaced_hooks_go_and_the_users_stay(child):
    config = child("custom_hooks = [*_base_.custom_hooks, dict(type='EMAHook', momentum=0.1)]", base=YOLOV8)
    assert load_config(config).custom_hooks == [dict(type="EMAHook", momentum=0.1)]


def test_replacing_the_wrapper_drops_all_that_came_with_it(child):
    assert load_config(child("", base=DETR)).schedule.clip_norm == 0.1
    config = load_config(child("optim_wrapper = dict(_delete_=True, optimizer=dict(type='SGD', lr=0.5))", base=DETR))
    assert (config.optimizer, config.schedule.get("clip_norm")) == (dict(type="SGD", lr=0.5), None)


def test_a_teacher_can_replace_a_part_of_the_student(child):
    student = load_config(child("distillation = dict(teacher=dict(neck=dict(_delete_=True, type='MFPN')))"))
    before = student.to_dict()
    assert teacher_config(student).model.neck == dict(type="MFPN")
    assert student.to_dict() == before


def test_a_changed_copy_keeps_its_file_and_flags(tiny):
    config = load_config(tiny, {"epochs": 2})
    copy = changed(config, {"schedule.final": 0.5})
    assert (copy.schedule.final, config.schedule.final) == (0.5, 0.01)
    assert (copy.filename, flags_of(copy)) == (str(tiny), {"epochs": 2})


def test_a_repeated_dataset_gets_a_remedy_that_works(child):
    inner = "dict(data_root='data/', ann_file='annotations/train.json')"
    repeated = f"train_dataloader = dict(dataset=dict(_delete_=True, type='RepeatDataset', times=3, dataset={inner}))"
    for flags in ({}, {"data_root": "other"}):
        with pytest.raises(InsulatorError, match="write the inner dataset in its place, and set epochs=1500"):
            load_config(child(repeated, base=YOLOV8), flags)
    config = load_config(child(f"train_dataloader = dict(dataset={inner})\nepochs = 1500", base=YOLOV8))
    assert (config.data_root, config.epochs) == ("data/", 1500)

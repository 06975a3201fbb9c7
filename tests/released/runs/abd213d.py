custom_hooks = [
    dict(type='ProgressHook'),
    dict(type='WeightAverageHook', window=0.5),
]
custom_imports = dict(imports=[
    'insulator.register',
])
default_hooks = dict(
    checkpoint=dict(
        load_from=None,
        presets=dict(),
        resume=False,
        seconds=0,
        spec=dict(
            classes=(
                'insulator',
                'broken',
            ),
            defects=None,
            enhancement=None,
            max_boxes=300,
            nms_iou=0.6,
            second_pass=None,
            size=64,
            square=False,
            stride=32,
            string_class='insulator',
            strips=None,
            thresholds=dict()),
        type='RunCheckpointHook'),
    logger=dict(interval=50, type='LoggerHook'))
default_scope = 'mmyolo'
env_cfg = dict(cudnn_benchmark=False)
experiment_name = '1f0c3a9e'
model = dict(
    _scope_='mmyolo',
    backbone=dict(
        deepen_factor=0.1, type='YOLOv5CSPDarknet', widen_factor=0.0625),
    bbox_head=dict(
        in_channels=[
            16,
            32,
            64,
        ],
        loss_box=dict(ciou_share=1.0, type='CIoUNWDLoss'),
        loss_cls=dict(type='SoftBCELoss'),
        loss_obj=dict(type='SoftBCELoss'),
        num_classes=2,
        strides=[
            8,
            16,
            32,
        ],
        type='PaddedYOLOv5Head'),
    data_preprocessor=dict(
        padded_targets=True, size=64, type='mmyolo.BatchPreprocessor'),
    neck=dict(
        deepen_factor=0.1,
        in_channels=[
            16,
            32,
            64,
        ],
        num_csp_blocks=3,
        out_channels=[
            16,
            32,
            64,
        ],
        type='YOLOv5PAFPN'),
    test_cfg=dict(
        max_per_img=300,
        multi_label=True,
        nms=dict(iou_threshold=0.65, type='nms'),
        nms_pre=30000,
        score_thr=0.001),
    type='YOLODetector',
    use_syncbn=False)
optim_wrapper = dict(
    clip_grad=None,
    constructor='GroupedOptimConstructor',
    optimizer=dict(
        lr=0.01,
        momentum=0.937,
        nesterov=True,
        type='SGD',
        weight_decay=0.0005),
    paramwise_cfg=dict(backbone_lr=1.0),
    precision='fp32',
    type='AutocastOptimWrapper')
param_scheduler = [
    dict(begin=0, by_epoch=False, end=2, start_factor=0.5, type='LinearLR'),
    dict(
        begin=2,
        by_epoch=False,
        end=8,
        end_factor=0.01,
        start_factor=1.0,
        type='LinearLR'),
]
randomness = dict(seed=0)
test_cfg = dict(
    spec=dict(
        classes=(
            'insulator',
            'broken',
        ),
        defects=None,
        enhancement=None,
        max_boxes=300,
        nms_iou=0.6,
        second_pass=None,
        size=64,
        square=False,
        stride=32,
        string_class='insulator',
        strips=None,
        thresholds=dict()),
    type='DetectorTestLoop')
test_dataloader = dict(
    batch_size=16,
    dataset=dict(
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(
                interpolation='area',
                keep_ratio=True,
                scale=(
                    64,
                    64,
                ),
                type='mmdet.Resize'),
            dict(
                pad_val=dict(img=(
                    114,
                    114,
                    114,
                )),
                size_divisor=32,
                type='mmdet.Pad'),
            dict(
                meta_keys=(
                    'img_id',
                    'img_path',
                    'ori_shape',
                    'img_shape',
                    'scale_factor',
                ),
                type='mmdet.PackDetInputs'),
        ],
        source=dict(
            fold=None,
            keep_split=False,
            rename=dict(defect='broken'),
            root='scenes',
            seed=0,
            shares=None,
            train_on_val=False),
        split='test',
        type='ValidationPhotos'),
    sampler=dict(shuffle=False, type='DefaultSampler'))
test_evaluator = [
    dict(collect_device='gpu', type='DetectionMetric'),
]
train_cfg = dict(
    compile=False,
    graph=True,
    max_epochs=4,
    type='GraphedTrainLoop',
    val_interval=2)
train_dataloader = dict(
    batch_size=4,
    collate_fn=dict(
        augment=dict(
            brightness=0.4,
            crop=1.0,
            far=0.0,
            flip=0.5,
            flip_vertical=0.0,
            focus=0.0,
            fog=0.0,
            hue=0.015,
            least_visible=0.1,
            mosaic=1.0,
            plain_end=0.25,
            rotate=0.0,
            saturation=0.7,
            stretch=1.0,
            transpose=0.0,
            zoom=(
                0.5,
                1.5,
            )),
        plain_from=3,
        side=64,
        type='collate_mosaics'),
    dataset=dict(
        cache_dir='work_dirs/run',
        cache_gb=3.0,
        source=dict(
            fold=None,
            keep_split=False,
            rename=dict(defect='broken'),
            root='scenes',
            seed=0,
            shares=None,
            train_on_val=False),
        spec=dict(
            classes=(
                'insulator',
                'broken',
            ),
            defects=None,
            enhancement=None,
            max_boxes=300,
            nms_iou=0.6,
            second_pass=None,
            size=64,
            square=False,
            stride=32,
            string_class='insulator',
            strips=None,
            thresholds=dict()),
        type='TrainingPhotos'),
    sampler=dict(batch_size=4, type='FullBatchSampler'))
val_cfg = dict(
    spec=dict(
        classes=(
            'insulator',
            'broken',
        ),
        defects=None,
        enhancement=None,
        max_boxes=300,
        nms_iou=0.6,
        second_pass=None,
        size=64,
        square=False,
        stride=32,
        string_class='insulator',
        strips=None,
        thresholds=dict()),
    type='DetectorValLoop')
val_dataloader = dict(
    batch_size=16,
    dataset=dict(
        pipeline=[
            dict(type='LoadImageFromFile'),
            dict(
                interpolation='area',
                keep_ratio=True,
                scale=(
                    64,
                    64,
                ),
                type='mmdet.Resize'),
            dict(
                pad_val=dict(img=(
                    114,
                    114,
                    114,
                )),
                size_divisor=32,
                type='mmdet.Pad'),
            dict(
                meta_keys=(
                    'img_id',
                    'img_path',
                    'ori_shape',
                    'img_shape',
                    'scale_factor',
                ),
                type='mmdet.PackDetInputs'),
        ],
        source=dict(
            fold=None,
            keep_split=False,
            rename=dict(defect='broken'),
            root='scenes',
            seed=0,
            shares=None,
            train_on_val=False),
        split='val',
        type='ValidationPhotos'),
    sampler=dict(shuffle=False, type='DefaultSampler'))
val_evaluator = [
    dict(collect_device='gpu', type='DetectionMetric'),
]
visualizer = dict(
    type='mmdet.DetLocalVisualizer',
    vis_backends=[
        dict(type='LocalVisBackend'),
    ])
work_dir = 'work_dirs/run'

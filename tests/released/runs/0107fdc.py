custom_hooks = [
    dict(type='ProgressHook'),
    dict(type='WeightAverageHook', window=0.1),
]
custom_imports = dict(imports=[
    'insulator.register',
])
default_hooks = dict(
    checkpoint=dict(
        load_from=None,
        resume=False,
        size_from_flag=False,
        spec=dict(
            classes=(
                'insulator',
                'broken',
            ),
            enhancement=None,
            max_boxes=300,
            nms_iou=0.5,
            second_pass=dict(
                length=448,
                looks=(
                    (
                        0.7,
                        6,
                    ),
                    (
                        0.85,
                        0,
                    ),
                    (
                        1.0,
                        5,
                    ),
                    (
                        1.2,
                        3,
                    ),
                ),
                margin=48,
                max_strings=12,
                max_zoom=2.0,
                overlap=160,
                string_score=0.2,
                thickness=96,
                tile=768),
            size=128,
            square=False,
            stride=32,
            string_class='insulator',
            thresholds=dict()),
        type='RunCheckpointHook'),
    logger=dict(interval=50, type='LoggerHook'))
default_scope = 'mmyolo'
env_cfg = dict(cudnn_benchmark=False)
experiment_name = '1f0c3a9e'
model = dict(
    backbone=dict(
        deepen_factor=0.1,
        out_indices=(
            1,
            2,
            3,
            4,
        ),
        type='YOLOv5CSPDarknet',
        widen_factor=0.0625),
    bbox_head=dict(
        in_channels=[
            16,
            16,
            16,
        ],
        num_classes=2,
        strides=[
            8,
            16,
            32,
        ],
        type='AnchorFreeHead'),
    data_preprocessor=dict(
        mean=(
            123.675,
            116.28,
            103.53,
        ),
        padded_targets=True,
        size=128,
        std=(
            58.395,
            57.12,
            57.375,
        ),
        type='mmyolo.BatchPreprocessor'),
    neck=dict(channels=16, in_channels=[
        8,
        16,
        32,
        64,
    ], type='LightNeck'),
    test_cfg=dict(
        max_per_img=300,
        multi_label=True,
        nms=dict(iou_threshold=0.65, type='nms'),
        nms_pre=30000,
        score_thr=0.001),
    type='YOLODetector',
    use_syncbn=False)
optim_wrapper = dict(
    clip_grad=dict(max_norm=10.0),
    constructor='GroupedOptimConstructor',
    optimizer=dict(lr=0.01, type='AdamW', weight_decay=0.05),
    paramwise_cfg=dict(backbone_lr=0.5),
    precision='auto',
    type='AutocastOptimWrapper')
param_scheduler = [
    dict(
        begin=0,
        by_epoch=False,
        end=2,
        eta_min_ratio=0.02,
        type='CosineAnnealingLR'),
]
randomness = dict(seed=0)
train_cfg = dict(
    compile=False,
    graph=True,
    max_epochs=2,
    type='GraphedTrainLoop',
    val_interval=1)
train_dataloader = dict(
    batch_size=8,
    collate_fn=dict(
        augment=dict(
            brightness=0.35,
            crop=1.0,
            far=0.0,
            flip=0.5,
            flip_vertical=0.5,
            focus=0.8,
            fog=0.0,
            hue=0.04,
            least_visible=0.25,
            mosaic=0.0,
            plain_end=0.0,
            rotate=0.0,
            saturation=0.5,
            stretch=1.5,
            transpose=0.5,
            zoom=(
                0.65,
                1.9,
            )),
        plain_from=2,
        side=128,
        type='collate_mosaics'),
    dataset=dict(
        cache_dir='work_dirs/run',
        cache_gb=3.0,
        source=dict(
            fold=None,
            keep_split=False,
            rename=dict({
                'defect': 'broken',
                'intact': None,
                'pollution-flashover': 'flashover'
            }),
            root='scenes',
            seed=0,
            shares=[
                7,
                3,
            ],
            train_on_val=False),
        spec=dict(
            classes=(
                'insulator',
                'broken',
            ),
            enhancement=None,
            max_boxes=300,
            nms_iou=0.5,
            second_pass=dict(
                length=448,
                looks=(
                    (
                        0.7,
                        6,
                    ),
                    (
                        0.85,
                        0,
                    ),
                    (
                        1.0,
                        5,
                    ),
                    (
                        1.2,
                        3,
                    ),
                ),
                margin=48,
                max_strings=12,
                max_zoom=2.0,
                overlap=160,
                string_score=0.2,
                thickness=96,
                tile=768),
            size=128,
            square=False,
            stride=32,
            string_class='insulator',
            thresholds=dict()),
        type='TrainingPhotos'),
    sampler=dict(batch_size=8, type='FullBatchSampler'))
val_cfg = dict(
    spec=dict(
        classes=(
            'insulator',
            'broken',
        ),
        enhancement=None,
        max_boxes=300,
        nms_iou=0.5,
        second_pass=None,
        size=128,
        square=False,
        stride=32,
        string_class='insulator',
        thresholds=dict()),
    type='DetectorValLoop')
val_dataloader = dict(
    batch_size=16,
    dataset=dict(
        source=dict(
            fold=None,
            keep_split=False,
            rename=dict({
                'defect': 'broken',
                'intact': None,
                'pollution-flashover': 'flashover'
            }),
            root='scenes',
            seed=0,
            shares=[
                7,
                3,
            ],
            train_on_val=False),
        type='ValidationPhotos'),
    sampler=dict(shuffle=False, type='DefaultSampler'))
val_evaluator = dict(collect_device='gpu', type='DetectionMetric')
visualizer = dict(
    type='Visualizer', vis_backends=[
        dict(type='LocalVisBackend'),
    ])
work_dir = 'work_dirs/run'

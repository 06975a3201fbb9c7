"""The recipe of `insulator learn`: minutes on a laptop. A frozen backbone and synthetic scenes limit forgetting."""

_base_ = "insulator_rt_finetune.py"

data = dict(train_on_val=True)
model = dict(backbone=dict(frozen_stages=4, drop_path=0.0))
synthetic = dict(share=0.35)
batch_size = 8
optimizer = dict(lr=0.0004)
schedule = dict(steps=200, warmup=0.1)
ema_window = 0.3

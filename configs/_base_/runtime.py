"""How a run is carried out. These are also the values for a config that does not inherit this file."""

seed = 0
load_from = None  # a checkpoint to fine-tune from
val_interval = None  # epochs; None validates about 15 times, and at least every 1,000 steps
ema_window = 0.05  # weights are averaged over about this share of the steps so far; None turns it off
precision = "auto"  # bf16 where the hardware has it, otherwise fp32
cuda_graph = True
compile = False  # torch.compile inside the CUDA graph
cache_gb = 3.0  # of decoded photos in memory, for each process; the rest go to a temporary file in the work directory
tensorboard = False

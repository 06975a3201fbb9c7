_base_ = "insulator::yolov5s.py"

image_size, epochs, batch_size = 64, 40, 4
model = dict(backbone=dict(widen_factor=0.125))

"""YOLOv5's recipe. Augmentation's defaults are YOLOv5's too."""

image_size = 640
epochs = 300
batch_size = 16
optimizer = dict(type="SGD", lr=0.01, momentum=0.937, weight_decay=0.0005, nesterov=True)
schedule = dict(curve="linear", final=0.01, warmup=0.03)

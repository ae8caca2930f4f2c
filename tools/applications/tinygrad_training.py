"""Trains a small convolutional network with tinygrad, on the device that DEV names, and prints each loss."""

import numpy as np
from tinygrad import Tensor

random = np.random.default_rng(3)
pictures = random.standard_normal((64, 1, 8, 8), dtype=np.float32)
quarters = pictures.reshape(64, 2, 4, 2, 4).sum(axis=(2, 4)).reshape(64, 4)
inputs, labels = Tensor(pictures), Tensor(quarters.argmax(axis=1).astype(np.int32))
shapes = [(4, 1, 3, 3), (36, 16), (16, 4)]
weights = [random.standard_normal(shape, dtype=np.float32) * np.float32(0.25) for shape in shapes]

for _ in range(60):
    filters, hidden, last = parameters = [Tensor(weight) for weight in weights]
    features = inputs.conv2d(filters).relu().max_pool2d().flatten(1)
    loss = features.matmul(hidden).tanh().matmul(last).sparse_categorical_crossentropy(labels)
    gradients = loss.gradient(*parameters)
    weights = [(weight - 0.2 * gradient).numpy() for weight, gradient in zip(parameters, gradients, strict=True)]
    print(loss.item())

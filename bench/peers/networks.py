"""Pretrained networks as texture descriptors. They need PyTorch and Transformers."""

from functools import cache

import numpy as np
from PIL import Image

MODELS = {"DINOv2-small": "facebook/dinov2-small", "ResNet-50": "microsoft/resnet-50"}
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@cache
def _model(name):
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    return AutoModel.from_pretrained(MODELS[name]).eval()


def embedding(image, name):
    """The class token or pooled features of an 8-bit image, at unit length: L2 then ranks as cosine."""
    import torch

    size = (294, 224) if image.shape[:2] == (480, 640) else (224, 224)
    resized = Image.fromarray(image).convert("RGB").resize(size, Image.Resampling.BICUBIC)
    batch = torch.from_numpy((np.asarray(resized, np.float32) / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[
        None
    ]
    with torch.inference_mode():
        features = _model(name)(pixel_values=batch).pooler_output.flatten().numpy()
    return features / np.linalg.norm(features)

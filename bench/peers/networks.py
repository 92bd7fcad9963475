"""Pretrained networks as texture descriptors: in PyTorch for accuracy, and on ONNX Runtime for speed."""

import os
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pooch
from PIL import Image

MODELS = {"DINOv2-small": "facebook/dinov2-small", "ResNet-50": "microsoft/resnet-50"}
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
DEPLOYED = "DINOv2-small, 8-bit ONNX"


@cache
def _model(name):
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    return AutoModel.from_pretrained(MODELS[name]).eval()


def _batch(image, size):
    resized = Image.fromarray(image).convert("RGB").resize(size, Image.Resampling.BICUBIC)
    return ((np.asarray(resized, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)[None]


def _run(image, name, size):
    import torch

    with torch.inference_mode():
        return _model(name)(pixel_values=torch.from_numpy(_batch(image, size)))


def embedding(image, name):
    """The class token or pooled features of an 8-bit image, at unit length: L2 then ranks as cosine."""
    size = (294, 224) if image.shape[:2] == (480, 640) else (224, 224)
    features = _run(image, name, size).pooler_output.flatten().numpy()
    return features / np.linalg.norm(features)


def exact_tokens(image, side=224):
    """DINOv2-small's class token and then its patch tokens, from PyTorch in float32."""
    return _run(image, "DINOv2-small", (side, side)).last_hidden_state[0].numpy()


def deployed(image, side=224):
    """A call that gives the same tokens as people deploy the network: ONNX Runtime, 8 bits, one thread.

    The image is resized beforehand, so the call is the network alone. The first use exports the network into
    the folder TEXCORE_BENCH_CACHE, or else the user's cache.
    """
    session, feed = _session(side), {"pixels": np.ascontiguousarray(_batch(image, (side, side)))}
    return lambda: session.run(None, feed)[0][0]


@cache
def _session(side):
    import onnxruntime

    folder = Path(os.environ.get("TEXCORE_BENCH_CACHE") or pooch.os_cache("texcore-bench"))
    path = folder / f"dinov2-small-{side}-int8.onnx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as drafts:
            _export(side, Path(drafts)).replace(path)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])


def _export(side, folder):
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.quantization.shape_inference import quant_pre_process

    class Tokens(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = _model("DINOv2-small")

        def forward(self, pixels):
            return self.network(pixel_values=pixels).last_hidden_state

    exported, folded, quantised = (folder / f"{stage}.onnx" for stage in ("exported", "folded", "quantised"))
    example = (torch.zeros(1, 3, side, side),)
    torch.onnx.export(
        Tokens().eval(), example, exported, input_names=["pixels"], opset_version=17, dynamo=False
    )
    quant_pre_process(exported, folded, skip_symbolic_shape=True)
    quantize_dynamic(
        folded, quantised, op_types_to_quantize=["MatMul"], per_channel=True, weight_type=QuantType.QInt8
    )
    return quantised

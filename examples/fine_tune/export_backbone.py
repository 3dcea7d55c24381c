#!/usr/bin/env python3
"""Writes backbone.onnx: timm's pretrained ResNet-18, without its last layer."""

import timm
import torch

backbone = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
example = torch.zeros(2, 3, 224, 224)
# The exporter's optimizer would fold the batch norms away, and timm needs them back.
torch.onnx.export(backbone, (example,), "backbone.onnx", dynamic_shapes=[{0: "batch"}], optimize=False)

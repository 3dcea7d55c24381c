#!/usr/bin/env python3
"""Loads the weights that nnc has trained into timm's own ResNet-18, and classifies pictures with that."""

import argparse
import json

import timm
import torch
from PIL import Image
from safetensors import safe_open
from torchvision.transforms import functional

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("weights")
parser.add_argument("pictures", nargs="+")
options = parser.parse_args()

with safe_open(options.weights, "pt") as file:
    [classes] = json.loads(file.metadata()["nnc.classes"])["label"]
    model = timm.create_model("resnet18", num_classes=len(classes)).eval()
    model.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118

for path in options.pictures:
    image = functional.to_tensor(Image.open(path).convert("RGB").resize((224, 224)))
    with torch.no_grad():
        [shares] = model(functional.normalize(image, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])[None]).softmax(1)
    print(path, classes[shares.argmax()], f"{shares.max():.4f}")

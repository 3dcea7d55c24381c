"""Real models, from Hugging Face and torchvision.

REQUIRES: all-tests
RUN: %torch %s
"""

import unittest

import timm
import torch
import torchvision
import transformers
from compare import check

ARCHITECTURES = [
    "alexnet",
    "convnext_tiny",
    "densenet121",
    "efficientnet_b0",
    "googlenet",
    "mnasnet0_5",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "regnet_y_400mf",
    "resnext50_32x4d",
    "shufflenet_v2_x0_5",
    "squeezenet1_1",
    "vit_b_32",
]
# The exporter's optimizer gives two convolutions of one tensor one bias, which fits only one of them. nnc refuses that.
MISFOLDED = ["googlenet", "resnext50_32x4d"]
LENGTHS = {"ids": {1: "length"}, "mask": {1: "length"}}


class Encoder(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask, use_cache=False)[0]


class Transcriber(Encoder):
    def forward(self, sound, ids):
        return self.model(input_features=sound, decoder_input_ids=ids, use_cache=False)[0]


def text(rows, length):
    mask = torch.ones(rows, length, dtype=torch.int64)
    mask[0, length // 2 + 1 :] = 0
    return {"ids": torch.randint(1000, 20000, (rows, length)), "mask": mask}


class Pretrained(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def test_resnet18(self):
        model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
        check(model, {"x": torch.randn(2, 3, 224, 224)}, [{"x": torch.randn(1, 3, 224, 224)}])

    def test_minilm(self):
        model = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
        others = [text(1, 1), text(3, 9), text(2, 130), text(1, 512)]
        check(Encoder(model), text(2, 16), others, LENGTHS)

    def test_distilgpt2(self):
        model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
        check(Encoder(model), text(2, 16), [text(1, 1), text(3, 37)], LENGTHS)

    def test_whisper(self):
        model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
        example, other = ({"sound": torch.randn(n, 80, 3000), "ids": text(n, 4 * n)["ids"]} for n in (2, 1))
        check(Transcriber(model), example, [other], {"ids": {1: "length"}})


def add_architecture(name):
    def test(self):
        model = torchvision.models.get_model(name, num_classes=10)
        # Untrained, the signal would die away in the norms, or in a head of zeros.
        for each in model.modules():
            if isinstance(each, torch.nn.BatchNorm2d):
                each.momentum = 1.0
            if isinstance(each, torch.nn.Linear):
                each.reset_parameters()
        side = getattr(model, "image_size", 96)
        with torch.no_grad():
            model(torch.randn(8, 3, side, side))
        check(model, {"x": torch.randn(2, 3, side, side)}, optimize=name not in MISFOLDED)

    setattr(Pretrained, f"test_{name}", test)


for name in ARCHITECTURES:
    add_architecture(name)

unittest.main()

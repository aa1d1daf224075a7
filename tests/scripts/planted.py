"""Faults for ``--inject`` that change one layer by 0.1%. ``PLANTED_LAYER`` is its path in the model."""

import os

import torch

FACTOR = 1.001


def _plant(hook):
    def find_the_layer(model, _):
        layer = dict(model.named_modules()).get(os.environ["PLANTED_LAYER"])
        if layer is not None and hook not in layer._forward_hooks.values():
            layer.register_forward_hook(hook)

    torch.nn.modules.module.register_module_forward_pre_hook(find_the_layer)


def forward():
    _plant(lambda layer, inputs, output: output * FACTOR)


def backward():
    def scale_the_gradient(layer, inputs, output):
        if output.requires_grad:
            output = output.clone()
            output.register_hook(lambda gradient: gradient * FACTOR)
        return output

    _plant(scale_the_gradient)

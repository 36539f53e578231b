"""Importing this gives PyTorch the device "vk": tensors that live on any Vulkan GPU.

Then `model.to("vk")(x.to("vk"))` runs there.
"""

from strew.torch.vulkan._fallback import fallback, set_fallback
from strew.torch.vulkan._register import register as _register

__all__ = ["fallback", "set_fallback"]

_register()
# A pickle names what it holds by its module, and the private ones may move.
fallback.__module__ = set_fallback.__module__ = __name__

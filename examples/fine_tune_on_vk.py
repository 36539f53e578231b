"""Generates text with distilgpt2 on "vk", teaches it a sentence, and generates again.

It needs `pip install transformers`, and downloads 350 MB from Hugging Face the first time.
"""

from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import strew.torch.vulkan

NAME, STEPS = "distilbert/distilgpt2", 12
PROMPT = "The strew library"
LESSON = f"{PROMPT} runs PyTorch on any Vulkan GPU."


def main() -> None:
    strew.torch.vulkan.set_fallback("error")  # No operator may leave the GPU.
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    # Hugging Face's own kernels are for other devices, and `train()` would raise on "vk".
    model: Any = AutoModelForCausalLM.from_pretrained(NAME, use_kernels=False)
    model.to("vk")
    prompt, lesson = (tokenizer(text, return_tensors="pt").to("vk") for text in (PROMPT, LESSON))

    def complete() -> str:
        model.eval()
        tokens = model.generate(**prompt, max_new_tokens=9, pad_token_id=tokenizer.eos_token_id)
        return repr(tokenizer.decode(tokens[0]))

    print("Before:", complete())
    model.train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=2e-4, fused=True)
    for step in range(1, STEPS + 1):
        optimiser.zero_grad()
        loss = model(**lesson, labels=lesson.input_ids).loss
        loss.backward()
        optimiser.step()
        print(f"step {step:2}, loss {loss.item():.3f}")
    print("After: ", complete())


if __name__ == "__main__":
    main()

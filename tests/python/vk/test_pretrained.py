"""Pretrained models from Hugging Face give the CPU's outputs. The first run downloads them."""

import runpy

import pytest
import torch

from support import ROOT

pytestmark = pytest.mark.usefixtures("vk")


@pytest.fixture
def transformers():
    return pytest.importorskip("transformers")


def assert_close(actual, expected):
    assert actual.device.type == "vk"
    torch.testing.assert_close(actual.cpu(), expected, rtol=1e-4, atol=1e-4)


def test_safetensors_are_saved_and_loaded(tmp_path):
    safetensors = pytest.importorskip("safetensors.torch")
    x, path = torch.randn(3, 2), tmp_path / "x.safetensors"
    safetensors.save_file({"x": x.to("vk")}, path)
    assert_close(safetensors.load_file(path)["x"].to("vk"), x)
    assert_close(safetensors.load_file(path, device=0)["x"], x)  # It refuses the name "vk".


@torch.inference_mode()
def test_minilm_embeds_sentences(transformers):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenizer(["A cat sat down.", "Rain"], padding=True, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(name)
    expected = model(**batch).last_hidden_state
    assert_close(model.to("vk")(**batch.to("vk")).last_hidden_state, expected)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@torch.no_grad()
def test_resnet18_classifies(big, memory_format):
    model = pytest.importorskip("timm").create_model("resnet18.a1_in1k", pretrained=True).eval()
    images = torch.randn(2, 3, 96, 96)
    expected = model(images)
    model.to("vk", memory_format=memory_format)
    assert_close(model(images.to("vk", memory_format=memory_format)), expected)


@pytest.fixture
def distilgpt2(big, transformers):
    """The model, and two prompts of different lengths."""
    name = "distilbert/distilgpt2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.eos_token
    batch = tokenizer(["The river ran past the", "Why"], padding=True, return_tensors="pt")
    return transformers.AutoModelForCausalLM.from_pretrained(name), batch


def generate(model, batch, **options):
    options |= {"max_new_tokens": 5, "output_logits": True, "return_dict_in_generate": True}
    output = model.generate(**batch, **options, pad_token_id=model.config.eos_token_id)
    return output.sequences, torch.stack(output.logits)


@pytest.mark.parametrize("beams", [1, 3])
def test_distilgpt2_searches(distilgpt2, beams):
    model, batch = distilgpt2
    expected = generate(model, batch, num_beams=beams)
    actual = generate(model.to("vk"), batch.to("vk"), num_beams=beams)
    assert actual[0].tolist() == expected[0].tolist()
    assert_close(actual[1], expected[1])


def test_distilgpt2_samples(distilgpt2):
    """The devices' random numbers differ, so the CPU scores the tokens that "vk" drew."""
    model, batch = distilgpt2
    prompt = batch.input_ids[:1].to("vk")
    batch = {"input_ids": prompt, "attention_mask": torch.ones_like(prompt)}
    tokens, logits = generate(model.to("vk"), batch, do_sample=True, top_k=20, top_p=0.95)
    expected = model.cpu()(tokens.cpu()).logits[0, -6:-1].detach()
    assert_close(logits[:, 0], expected)
    ranks = (expected > expected.gather(1, tokens[0, -5:, None].cpu())).sum(1)
    assert 0 < ranks.max() < 20


def test_the_example_learns_its_sentence(big, transformers, capsys):
    runpy.run_path(str(ROOT / "examples/fine_tune_on_vk.py"))["main"]()
    before, after = (line for line in capsys.readouterr().out.splitlines() if "The strew" in line)
    assert ("Vulkan" in before, "Vulkan" in after) == (False, True)

"""The registration of "vk", and `torch.vk`."""

import gc
import json
import threading
import time

import pytest
import torch

import strew
from support.drivers import debians_lavapipe, drivers
from support.processes import python, run_python

pytestmark = pytest.mark.usefixtures("vk")
MIB = 1 << 20


def test_only_its_own_import_registers_it_and_a_backward_pass_may_come_first():
    out, err = run_python("""
        import pathlib, torch, strew.torch
        strew.torch.enable()
        torch.ones(2, requires_grad=True).sum().backward()
        print(hasattr(torch, "vk"), torch._C._get_privateuse1_backend_name())
        import strew.torch.vulkan
        print("libvulkan" in pathlib.Path("/proc/self/maps").read_text())
        strew.torch.disable()
        x = torch.ones(2, device="vk", requires_grad=True)
        x.softmax(0)[0].backward()
        print(x.grad.tolist(), strew.torch.report().taken["_softmax"])
    """)
    assert out == "False privateuseone\nFalse\n[0.25, -0.25] 1\n"
    assert "Overriding" not in err


def test_a_taken_slot_or_a_bad_setting_is_named():
    out, _ = run_python("""
        import os, torch
        def attempt():
            try:
                import strew.torch.vulkan
            except (ImportError, ValueError) as error:
                print(error)
        os.environ["STREW_VK_FALLBACK"] = "1"
        attempt()
        del os.environ["STREW_VK_FALLBACK"]
        torch.utils.rename_privateuse1_backend("other")
        attempt()
    """)
    assert "STREW_VK_FALLBACK is '1'" in out
    assert "'other' has taken it" in out


def test_without_a_driver_it_is_unavailable_and_says_why():
    source = """
        import torch, strew.torch.vulkan
        print(torch.vk.is_available(), torch.vk.device_count())
        torch.ones(2, requires_grad=True).sum().backward()
        try:
            torch.ones(2).to("vk")
        except RuntimeError as error:
            print(error)
    """
    out, _ = run_python(source, **drivers("absent.json"))
    assert out.startswith("False 0\nvk:0 does not exist")
    assert "Vulkan is unavailable" in out


@pytest.mark.usefixtures("cuda")
def test_it_warns_that_it_displaces_cuda_and_copies_between_them():
    out, err = run_python("""
        import torch, strew.torch.vulkan
        print(torch.arange(3, device="cuda").to("vk").float().to("cuda").tolist())
    """)
    assert out == "[0.0, 1.0, 2.0]\n"
    assert 'takes the place of "cuda"' in err


def test_two_devices_keep_apart_and_an_emulation_says_so(tmp_path):
    lavapipe = debians_lavapipe()
    twin = tmp_path / "twin.json"
    twin.write_text(lavapipe.read_text())
    source = """
        import pytest, torch, strew.torch.vulkan
        assert torch.vk.device_count() == 2 and torch.vk.is_emulation(1)
        x = torch.ones(1000, device="vk:0", requires_grad=True)
        before = torch.vk.memory_allocated(0)
        with torch.vk.device(1):
            y = x.to("vk", torch.float64)
        assert (y.device.index, torch.vk.current_device()) == (1, 0)
        assert (torch.vk.memory_allocated(0), torch.vk.memory_allocated("vk:1")) == (before, 8192)
        y.log_softmax(0)[0].backward()
        assert x.grad.device == x.device and abs(x.grad[0].item() - 0.999) < 1e-6
        z = y.detach()._lazy_clone()
        assert z.data_ptr() and z.untyped_storage().device == y.device
        z[1:].zero_()
        assert (z.device, z[:2].tolist(), y[1].item()) == (y.device, [1, 0], 1)
        assert z.resize_(9000)[0].item() == 1 and z.device == y.device
        torch.vk.current_stream(0).wait_stream(torch.vk.current_stream(1))
        with pytest.raises(NotImplementedError, match="set to 'error'"):
            y.i0()
        assert (y + y).device == y.device
        with pytest.raises(RuntimeError, match="bins is on vk:1 and others are on vk:0"):
            x.detach().histogram(y.detach())
        with pytest.raises(RuntimeError, match=r"on the (same|expected) device"):
            x + y
        with pytest.raises(RuntimeError, match="vk:2 does not exist"):
            x.to("vk:2")
    """
    _, err = run_python(source, STREW_VK_FALLBACK="error", **drivers(lavapipe, twin))
    assert err.count("a CPU emulation of a GPU") == 2


def test_without_float64_it_moves_that_and_falls_back_to_compute():
    out, _ = run_python("""
        import ctypes, pathlib, torch, strew
        library = ctypes.CDLL(pathlib.Path(strew._core.__file__).with_name("lib") / "libstrew.so")
        library._ZN5strew6detail10cap_vulkanEi(65535)
        import strew.torch.vulkan
        x = torch.tensor([3.0, 3.0], dtype=torch.float64)
        with strew.torch.vulkan.fallback("error"):
            print(x.to("vk", torch.float32), x.to("vk").clone().to("cpu", torch.float16).tolist())
        print(x.to("vk").softmax(0).float().tolist(), sorted(strew.torch.report().fallbacks))
    """)
    assert out.splitlines() == [
        "tensor([3., 3.], device='vk:0') [3.0, 3.0]",
        "[0.5, 0.5] ['_softmax', 'copy_']",
    ]


def test_it_lists_the_librarys_devices():
    names = [name for name in strew.devices() if name.startswith("vk")]
    assert [f"vk:{index}" for index in range(torch.vk.device_count())] == names
    assert torch.vk.is_emulation() == ("emulation" in torch.vk.get_device_name("vk"))
    with pytest.raises(ValueError, match="expected a vk device"):
        torch.vk.synchronize("cpu")
    with pytest.raises(RuntimeError, match="does not exist"):
        torch.vk.set_device(len(names))


def test_its_properties_agree_with_its_description():
    properties, words = torch.vk.get_device_properties("vk:0"), torch.vk.get_device_name(0)
    assert properties.name in words
    assert f"subgroups of {properties.warp_size}" in words
    assert properties.has_float16_matrices == ("cooperative matrices of" in words)
    assert properties.multi_processor_count >= 1
    assert properties.shared_memory_per_block >= 32 << 10
    with pytest.raises(RuntimeError, match="does not exist"):
        torch.vk.get_device_properties(torch.vk.device_count())


def test_bfloat16_is_supported_at_least_by_emulation():
    assert torch.vk.is_bf16_supported() is True
    has_matrices = torch.vk.get_device_properties().has_bfloat16_matrices
    assert torch.vk.is_bf16_supported(including_emulation=False) is has_matrices


def test_free_memory_lies_within_the_total():
    free, total = torch.vk.mem_get_info()
    assert 0 < free <= total == torch.vk.get_device_properties().total_memory
    with pytest.raises(ValueError, match="expected a vk device"):
        torch.vk.mem_get_info("cpu")


def test_memory_is_counted_cached_and_given_back():
    gc.collect()
    torch.vk.empty_cache()
    torch.vk.reset_peak_memory_stats()
    allocated, reserved = torch.vk.memory_allocated(), torch.vk.memory_reserved()
    x = torch.empty(200 * MIB, dtype=torch.uint8, device="vk")
    assert torch.vk.memory_allocated() == allocated + 200 * MIB
    del x
    assert torch.vk.memory_stats() == {
        "allocated_bytes.all.current": allocated,
        "allocated_bytes.all.peak": allocated + 200 * MIB,
        "reserved_bytes.all.current": torch.vk.memory_reserved(),
        "reserved_bytes.all.peak": torch.vk.max_memory_reserved(),
    }
    assert torch.vk.memory_reserved() >= 200 * MIB
    torch.vk.empty_cache()
    assert torch.vk.memory_reserved() == reserved
    assert torch.vk.max_memory_allocated() == allocated + 200 * MIB


def test_a_tensor_too_large_is_out_of_memory_and_loses_nothing():
    x = torch.ones(3, device="vk")
    for grow in (x.new_empty, x.resize_, lambda n: x[:1].expand(n).clone()):
        with pytest.raises(torch.OutOfMemoryError, match="out of memory on vk:0"):
            grow(1 << 45)
    assert x.tolist() == [1, 1, 1]


def test_a_full_device_releases_its_cache_before_it_gives_up(request):
    if not torch.vk.is_emulation():
        request.getfixturevalue("big")
    run_python("""
        import pathlib, resource, torch, strew.torch.vulkan
        def fill_up(size):
            held = []
            try:
                while True:
                    held.append(torch.empty(size, dtype=torch.uint8, device="vk"))
            except torch.OutOfMemoryError:
                return held
        assert torch.ones(2, device="vk").tolist() == [1, 1]
        if torch.vk.is_emulation():
            used = int(pathlib.Path("/proc/self/statm").read_text().split()[0])
            resource.setrlimit(resource.RLIMIT_AS, (used * resource.getpagesize() + 2**30, -1))
        large, small = fill_up(2**28), fill_up(2**20)
        reserved = torch.vk.memory_reserved()
        assert large
        del large
        assert torch.vk.memory_reserved() == reserved
        more = [torch.empty(2**20, dtype=torch.uint8, device="vk") for _ in range(64)]
        assert torch.vk.memory_reserved() < reserved
        assert more[-1].fill_(3)[-1].item() == 3
    """)


def test_streams_are_per_thread_and_share_one_order():
    default, side, seen = torch.vk.current_stream(), torch.vk.Stream(), []
    x = torch.zeros(MIB, device="vk")
    with torch.vk.stream(side):
        x.fill_(1).record_stream(side)
        thread = threading.Thread(target=lambda: seen.append(torch.vk.current_stream()))
        thread.start()
        thread.join()
        seen.append(torch.vk.current_stream())
    assert [*seen, torch.vk.current_stream()] == [default, side, default]
    assert side != default
    assert x[-1].item() == 1


def test_events_and_streams_tell_when_work_is_done():
    x = torch.empty(16 * MIB, device="vk")
    start, end = torch.vk.Event(enable_timing=True), torch.vk.Event(enable_timing=True)
    assert end.query()
    began = time.perf_counter()
    start.record()
    x.fill_(1).fill_(2)
    end.record()
    torch.vk.synchronize()
    assert end.query()
    assert torch.vk.current_stream().query()
    assert 0 < start.elapsed_time(end) < (time.perf_counter() - began) * 1e3


def test_threads_may_share_the_device():
    x, verdicts = torch.randn(60, 70), []

    def work():
        verdicts.extend(torch.equal(x.to("vk").t().contiguous().cpu(), x.t()) for _ in range(30))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert verdicts == [True] * 120


def test_a_loader_with_forked_workers_and_pinned_batches_feeds_it():
    rows = torch.randn(4, 3)
    assert rows.to("vk").is_vk
    loader = torch.utils.data.DataLoader(
        rows, 2, num_workers=1, pin_memory=True, timeout=60, multiprocessing_context="fork"
    )
    batches = list(loader)
    assert [batch[1:].is_pinned() for batch in batches] == [True, True]
    assert not rows.is_pinned()
    assert torch.empty(3, pin_memory=True).is_pinned()
    back = [x.to("vk", non_blocking=True).to("cpu", non_blocking=True) for x in batches]
    assert torch.equal(torch.cat(back), rows)


def test_the_benchmark_runs_on_it(tmp_path):
    path = tmp_path / "results.json"
    done = python("-m", "strew", "bench", "tiny", "--device", "vk", "--json", path)
    assert done.returncode == 0, done.stderr
    run = json.loads(path.read_text())
    assert run["device"].startswith("vk:0")
    assert [(row["correct"], row["declined"]) for row in run["results"]] == [(True, [])] * 2

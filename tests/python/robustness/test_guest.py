"""What strew leaves as it found it in a process."""

from pathlib import Path

import pytest

from support.processes import run_python


def test_listing_the_devices_leaves_a_forked_child_its_exit_handlers():
    out, _ = run_python("""
        import ctypes, os, strew
        libc, words = ctypes.CDLL(None), ctypes.create_string_buffer(b"handled")
        getattr(libc, "__cxa_atexit")(libc.puts, words, None)
        strew.devices()
        if os.fork() == 0:
            libc.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
        os._exit(0)
    """)
    assert out == "handled\n7\n"


def test_advice_on_huge_pages_ends_with_the_call():
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if not setting.exists() or "[madvise]" not in setting.read_text():
        pytest.skip("huge pages need no advice here")
    out, _ = run_python("""
        import mmap, pathlib, re, numpy as np, strew
        memory = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE)
        x, rows = np.frombuffer(memory, np.float32).reshape(4096, 4096), np.ones((4096, 4096), "f4")

        def resident():
            return int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE

        for write in (
            lambda: strew.fill(x, 1),
            lambda: strew.copy(x, rows.T),
            lambda: strew.softmax(rows, 0, out=x),
            lambda: strew.index_select(rows, 0, range(4096), out=x),
        ):
            write()
            memory.madvise(mmap.MADV_DONTNEED)  # As an allocator does with what is freed.
            before = resident()
            x[::128, 0] = 1
            print((resident() - before) >> 20)
            memory.madvise(mmap.MADV_DONTNEED)
    """)
    assert out.split() == ["0"] * 4


def test_every_module_may_be_reloaded_and_imported_again():
    out, _ = run_python(
        """
        import gc, importlib, sys, torch, torch._dynamo

        def use():
            import strew.torch.vulkan, torch.vk
            x = torch.ones(2, 3, requires_grad=True)
            with strew.profile() as profile, strew.torch.enabled():
                y = strew.torch.scatter_sum(x, torch.tensor([0, 0]), 0)
                y.sum().backward()
            if torch.vk.is_available():
                torch.nn.GRUCell(3, 3).to("vk")(x.to("vk"))
            print(y.tolist(), x.grad.sum().item(), len(profile.calls()) > 0)

        use()
        names = [name for name in sys.modules if name.startswith("strew")]
        for name in names:
            importlib.reload(sys.modules[name])
        gc.collect()
        use()
        for name in [*names, "torch.vk"]:
            del sys.modules[name]
        gc.collect()
        use()
        """,
        STREW_VK_FALLBACK="allow",
    )
    assert out == "[[2.0, 2.0, 2.0]] 6.0 True\n" * 3


def test_a_daemon_thread_that_is_told_to_stop_may_be_waiting_for_vk(vk):
    run_python("""
        import threading, torch, strew.torch.vulkan
        x, started, stop = torch.ones(1 << 18).to("vk"), threading.Event(), threading.Event()

        def read():
            while not stop.is_set():
                x.clone().cpu()
                started.set()

        threading.Thread(target=read, daemon=True).start()
        started.wait()
        stop.set()
    """)

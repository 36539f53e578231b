import ctypes


class MallocInfo(ctypes.Structure):
    _fields_ = [("counts", ctypes.c_size_t * 10)]


def heap_bytes():
    """What malloc has handed out.

    The resident size would miss a leak into freed pages, and grows when free blocks fragment.
    """
    info = ctypes.CDLL(None).mallinfo2
    info.restype = MallocInfo
    *_, mapped, _, _, in_use, _, _ = info().counts
    return mapped + in_use

"""Puts arrays where CUDA kernels run: on the stand-in, or with REGLET_TEST_GPU=1 on a real GPU."""

import os

import numpy as np
import pytest

import cuda_stand_in

ON_GPU = os.environ.get("REGLET_TEST_GPU") == "1"
on_stand_in = pytest.mark.skipif(ON_GPU, reason="it looks into the stand-in for the driver")

if ON_GPU:
    import cupy

    driver = None
else:
    driver = cuda_stand_in.install()


def to_device(array, order="K"):
    copy = np.array(array, order=order)
    return cupy.asarray(copy) if ON_GPU else copy.view(cuda_stand_in.OnDevice)


def to_host(array):
    if ON_GPU:
        return array.get(order="A")
    driver.flush()
    return np.array(array)

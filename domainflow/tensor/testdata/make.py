"""Writes the binary samples in this folder, with NumPy, ml_dtypes and safetensors."""

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

floats = np.array([[1, 2], [3, -4]])
arrays = {name: floats.astype(name) for name in ("float64", "float32", "float16", "int8", "int16", "int32", "int64")}
for name in ("bfloat16", "float8_e4m3fn", "float8_e5m2"):
    arrays[name] = floats.astype(getattr(ml_dtypes, name))
for name in ("uint8", "uint16", "uint32", "uint64"):
    arrays[name] = np.array([[1, 2], [3, np.iinfo(name).max]], name)
arrays["bool"] = floats > 1
save_file(arrays, "all.safetensors", metadata={"format": "np"})

for name in ("float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn", "int4"):
    arrays[name] = floats.astype(getattr(ml_dtypes, name))
arrays["uint4"] = np.array([[1, 2], [3, 15]]).astype(ml_dtypes.uint4)
np.savez_compressed("all.npz", **arrays)
np.savez("one.npz", np.asfortranarray(floats))

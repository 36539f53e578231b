"""No test runs on an Apple GPU, so these hold the built shaders to what MoltenVK offers there."""

import re
import subprocess
from pathlib import Path

import pytest

from support import ROOT

BUILD = ROOT / "build"
SETTINGS = BUILD / "CMakeCache.txt"
pytestmark = pytest.mark.skipif(
    not (SETTINGS.exists() and re.search(r"^STREW_VULKAN:\w+=ON$", SETTINGS.read_text(), re.M)),
    reason="the build has no Vulkan backend",
)

# From MVKDevice.mm and MVKExtensions.def, for Apple silicon on macOS 13. GroupNonUniformClustered
# is left out because MoltenVK has it only for clusters of four.
ALLOWED = {
    "Shader",
    "Int8",
    "Int16",
    "Int64",
    "Float16",
    "SignedZeroInfNanPreserve",
    "RoundingModeRTE",
    "PhysicalStorageBufferAddresses",
    "StorageBuffer8BitAccess",
    "StorageBuffer16BitAccess",
    "UniformAndStorageBuffer8BitAccess",
    "UniformAndStorageBuffer16BitAccess",
    "GroupNonUniform",
    "GroupNonUniformArithmetic",
    "GroupNonUniformBallot",
    "GroupNonUniformShuffle",
    "GroupNonUniformShuffleRelative",
    "GroupNonUniformVote",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_float_controls",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_storage_buffer_storage_class",
}
# A variant is loaded only on a device that has these too.
OPTIONAL = {
    ".float64": {"Float64"},
    ".float_atomics": {"AtomicFloat32AddEXT", "SPV_EXT_shader_atomic_float_add"},
}
OPTIONAL[".float64_atomics"] = {"Float64", "AtomicFloat64AddEXT", *OPTIONAL[".float_atomics"]}
FRAGMENTS = {"CooperativeMatrixKHR", "VulkanMemoryModel", "SPV_KHR_cooperative_matrix"}
BFLOAT16 = {"BFloat16TypeKHR", "BFloat16CooperativeMatrixKHR", "SPV_KHR_bfloat16"}
OPTIONAL |= {".float16_fragments": FRAGMENTS, ".bfloat16_fragments": FRAGMENTS | BFLOAT16}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def faults_of(module):
    code = run("spirv-dis", module).stdout
    needs = set(re.findall(r'Op(?:Capability|Extension) "?(\w+)', code))
    extras = needs - ALLOWED - OPTIONAL.get(Path(module.stem).suffix, set())
    for extra in sorted(extras):
        yield f"needs {extra}"
    if not re.search(r"OpExecutionMode \S+ SignedZeroInfNanPreserve 32", code):
        yield "allows fast math"
    # Debian 12's spirv-cross mistranslates atomics through device addresses. MoltenVK's does not.
    if needs <= ALLOWED and "OpAtomic" not in code:
        done = run("spirv-cross", "--msl", "--msl-version", "30000", module)
        if done.returncode != 0:
            yield f"does not translate to Metal: {done.stderr.strip()}"


def faults_in(folder):
    if not (modules := sorted(folder.glob("*.spv"))):
        return ["no modules"]
    return [f"{module.name} {fault}" for module in modules for fault in faults_of(module)]


def test_every_module_suits_apple_gpus():
    assert faults_in(BUILD / "src/backend/vulkan/modules") == []


def test_an_empty_folder_is_a_fault(tmp_path):
    assert faults_in(tmp_path) == ["no modules"]


SHADER = """#version 460
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require
layout(binding = 0) buffer Data { float x; uint64_t n; };
"""
PRESERVE = "spirv_execution_mode(capabilities = [4466], 4461, 32);"
DOUBLE = PRESERVE + "void main() { x = float(double(x) / double(n)); }"
FLOAT_ATOMIC = PRESERVE + "void main() { atomicAdd(x, 1); }"
FRAGMENT = """#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 32) in;
"""
FRAGMENT += PRESERVE + "void main() { coopmat<float, gl_ScopeSubgroup, 8, 8, 2> m; m[0] = x;"
FRAGMENT += "x = (m + m)[1]; }"
# Metal has no arrays of arrays of buffers.
UNTRANSLATABLE = PRESERVE + "layout(binding = 1) buffer B { float y; } many[2][2];"
UNTRANSLATABLE += "void main() { x = many[1][1].y; }"


@pytest.mark.parametrize(
    ("name", "source", "fault"),
    [
        ("a.float64", DOUBLE, None),
        ("a.float_atomics", FLOAT_ATOMIC, None),
        ("a.float16_fragments", FRAGMENT, None),
        ("a", FRAGMENT, "needs CooperativeMatrixKHR"),
        ("a.float16_fragments", DOUBLE, "needs Float64"),
        ("a", DOUBLE, "needs Float64"),
        ("a.float_atomics", DOUBLE, "needs Float64"),
        ("a.float64", FLOAT_ATOMIC, "needs AtomicFloat32AddEXT"),
        ("a.float64", PRESERVE + "void main() { atomicAdd(n, 1ul); }", "needs Int64Atomics"),
        ("a", "void main() { x *= 2; }", "allows fast math"),
        ("a", UNTRANSLATABLE, "does not translate to Metal"),
    ],
)
def test_only_a_module_that_oversteps_has_a_fault(name, source, fault, tmp_path):
    shader = tmp_path / "shader.comp"
    shader.write_text(SHADER + source)
    done = run("glslc", "--target-env=vulkan1.2", shader, "-o", tmp_path / f"{name}.spv")
    assert done.returncode == 0, done.stderr
    faults = faults_in(tmp_path)
    assert faults[0].startswith(f"{name}.spv {fault}") if fault else faults == []

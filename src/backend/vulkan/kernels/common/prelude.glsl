// What every kernel starts with. Its `args` and its specialisation constants come from its
// declaration, in gpu/kernels or in declarations.h, where the field `index_type` is kIndexType.
//
// Types, counts and strategies reach functions as ordinary arguments. Where those are
// specialisation constants, the driver folds the branches on them and unrolls the loops.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int32 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#ifdef STREW_FLOAT_ATOMICS
#extension GL_EXT_shader_atomic_float : require
#endif
#ifdef STREW_FRAGMENTS
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#pragma use_vulkan_memory_model
// RoundingModeRTE, so that the device's own casts to float16 are the right ones.
spirv_execution_mode(capabilities = [4467], 4462, 16);
#endif
#ifdef STREW_BFLOAT16
#extension GL_EXT_bfloat16 : require
#endif

// SignedZeroInfNanPreserve, without which MoltenVK turns fast math on.
#ifdef STREW_FLOAT64
spirv_execution_mode(capabilities = [4466], 4461, 64);
#endif
spirv_execution_mode(capabilities = [4466], 4461, 32);

#define UNROLLED [[unroll]]
#define ROLLED [[dont_unroll]]
#include "declarations.glsl"

layout(local_size_x_id = 0) in;
const uint kWorkgroupSize = gl_WorkGroupSize.x;

layout(push_constant) uniform Dispatch { uint first_workgroup; };

uint workgroup() { return first_workgroup + gl_WorkGroupID.x; }

/// The threads of a subgroup have consecutive numbers.
uint thread() { return gl_SubgroupID * kSubgroup + gl_SubgroupInvocationID; }

/// Orders a subgroup's accesses to shared memory. `subgroupBarrier` would also wait for the
/// thread's accesses to global memory.
void order_shared() {
  controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared,
                 gl_SemanticsAcquireRelease);
}

//! Clang's attributes, by what becomes of them.

use super::is_among;

const ACTED_ON: &str = "address_space alias aligned ext_vector_type intel_reqd_sub_group_size internal_linkage mode \
    noinline opencl_constant opencl_generic opencl_global opencl_global_device opencl_global_host opencl_local opencl_private \
    opencl_unroll_hint overloadable packed reqd_work_group_size selectany vec_type_hint vector_size weak \
    work_group_size_hint";

/// These cannot change what a valid program computes. `endian` is among them since the host's is the device's.
const HINTS: &str = "abi_tag align_value alloc_align alloc_size allocating always_inline amdgpu_flat_work_group_size \
    amdgpu_max_num_work_groups amdgpu_num_sgpr amdgpu_num_vgpr amdgpu_waves_per_eu analyzer_noreturn annotate \
    annotate_type artificial assume assume_aligned availability blocking bounded btf_decl_tag btf_type_tag callback \
    cdecl code_align cold common const convergent counted_by counted_by_or_null deprecated diagnose_as_builtin \
    diagnose_if disable_sanitizer_instrumentation disable_tail_calls endian enum_extensibility error fallthrough \
    fastcall flag_enum flatten format format_arg gcc_struct gnu_inline hot intel_ocl_bicc launch_bounds leaf \
    lifetimebound likely loader_uninitialized malloc may_alias maybe_undef min_vector_width minsize musttail \
    no_address_safety_analysis no_builtin no_instrument_function no_outline no_profile_instrument_function \
    no_randomize_layout no_sanitize no_sanitize_address no_sanitize_memory no_sanitize_thread no_split_stack \
    no_stack_protector no_thread_safety_analysis nocommon noconvergent nodebug noderef noduplicate noescape \
    nomerge nonallocating nonblocking nonnull nonstring noreturn nosvm not_tail_called nothrow nouwtable optnone \
    pass_dynamic_object_size pass_object_size preferred_type preserve_all preserve_most pure randomize_layout regcall \
    regparm require_constant_initialization require_explicit_initialization retain returns_nonnull section sentinel \
    sized_by sized_by_or_null speculative_load_hardening standalone_debug stdcall suppress sysv_abi target \
    type_visibility unavailable uninitialized unlikely unsafe_buffer_usage unused used vectorcall visibility \
    warn_unused warn_unused_result warning zero_call_used_regs";

/// These would change what a program computes, in a way that the compiler cannot follow.
const REFUSED: &str = "amdgpu_kernel blocks cleanup constructor destructor device_kernel enable_if ifunc matrix_type \
    ms_struct naked nvptx_kernel overflow_behavior qcom_reqd_sub_group_size reqd_sub_group_size scalar_storage_order \
    weakref";

/// `packed` for `__packed__`.
pub fn bare(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

pub fn is_attribute(name: &str) -> bool {
    is_among(ACTED_ON, bare(name)) || is_among(HINTS, bare(name))
}

pub fn is_refused(name: &str) -> bool {
    is_among(REFUSED, bare(name))
}

/// Whether `[[namespace::name]]` means what `__attribute__((name))` does.
pub fn is_gnu_namespace(namespace: &str) -> bool {
    matches!(bare(namespace), "gnu" | "clang" | "_Clang")
}

/// What `__has_c_attribute` gives: the date of the paper for one of C23's, which are all hints; 1 for one of Clang's
/// with its namespace; else 0.
pub fn standard_attribute_date(name: &str) -> u32 {
    if let Some((namespace, name)) = name.split_once("::") {
        return u32::from(is_gnu_namespace(namespace) && is_attribute(name));
    }
    match bare(name) {
        "deprecated" => 201904,
        "fallthrough" => 201910,
        "nodiscard" => 202003,
        "maybe_unused" => 202106,
        "noreturn" | "_Noreturn" => 202202,
        "unsequenced" | "reproducible" => 202207,
        _ => 0,
    }
}

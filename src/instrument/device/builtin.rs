//! The built-ins of OpenCL and SPIR-V, which a module declares like any function of another file.

use crate::llvm::Value;
use crate::source::naming;
use foldhash::HashSet;
use std::collections::BTreeSet;

/// Names that no user may take. The last two are what Clang makes of pipes and of `enqueue_kernel`.
const RESERVED: &str = "__spirv_ __translate_sampler_ __to_ __read_pipe __write_pipe __reserve_ __commit_ \
    __work_group_ __sub_group_ __get_pipe_ __get_kernel_ __enqueue_kernel";

/// Families of OpenCL C. Users may choose such names too, but have no reason to declare them overloadable.
const FAMILIES: &str = "convert_ vload vstore atom_ atomic_ native_ half_ fast_ read_image write_image get_image_ \
    work_group_ sub_group_ get_sub_group_ async_work_group_ ndrange_ bitfield_ dot_ intel_ amd_ arm_";

const NAMES: &str = "get_work_dim get_global_size get_global_id get_local_size get_enqueued_local_size \
    get_local_id get_num_groups get_group_id get_global_offset get_global_linear_id get_local_linear_id \
    get_max_sub_group_size get_num_sub_groups get_enqueued_num_sub_groups \
    acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh cospi erfc erf \
    exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod fract frexp hypot ilogb ldexp lgamma lgamma_r log log2 \
    log10 log1p logb mad maxmag minmag modf nan nextafter pow pown powr remainder remquo rint rootn round rsqrt sin \
    sincos sinh sinpi sqrt tan tanh tanpi tgamma trunc \
    abs abs_diff add_sat hadd rhadd clamp clz ctz mad_hi mad_sat max min mul_hi rotate sub_sat upsample popcount \
    mad24 mul24 bit_reverse degrees mix radians step smoothstep sign cross dot distance length normalize \
    isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal \
    isordered isunordered signbit any all bitselect select shuffle shuffle2 printf \
    barrier mem_fence read_mem_fence write_mem_fence get_fence wait_group_events prefetch \
    to_global to_local to_private is_valid_reserve_id enqueue_marker retain_event release_event \
    create_user_event is_valid_event set_user_event_status capture_event_profiling_info get_default_queue \
    atomic_add atomic_sub atomic_xchg atomic_inc atomic_dec atomic_cmpxchg atomic_min atomic_max atomic_and \
    atomic_or atomic_xor work_group_barrier read_imagef read_imagei read_imageui write_imagef write_imagei \
    write_imageui";

fn classify(symbol: &str) -> Option<String> {
    // Only the plain name is read, since demanglers stumble over OpenCL's types.
    let mangled = symbol.strip_prefix("_Z").and_then(|rest| {
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    });
    let name = mangled.unwrap_or(symbol);
    let starts_with_any = |prefixes: &str| prefixes.split_whitespace().any(|prefix| name.starts_with(prefix));
    let is_builtin = starts_with_any(RESERVED)
        || NAMES.split_whitespace().any(|known| known == name)
        || (mangled.is_some() && starts_with_any(FAMILIES));
    is_builtin.then(|| name.into())
}

/// The plain name of a built-in function or variable. What a module defines under an OpenCL name is its own.
pub fn name(global: Value) -> Option<String> {
    let is_declared = global.is_function() && global.is_declaration();
    classify(&global.name()).filter(|name| is_declared || name.starts_with("__spirv_"))
}

/// What a kernel uses from outside its module, directly or through the module's functions.
#[derive(Default)]
pub struct Reached {
    pub builtins: BTreeSet<String>,
    /// The user's functions, which a link has to supply.
    pub imports: BTreeSet<String>,
}

impl From<Value> for Reached {
    fn from(kernel: Value) -> Self {
        let (mut reached, mut seen, mut pending) =
            (Self::default(), HashSet::from_iter([kernel]), vec![kernel]);
        while let Some(function) = pending.pop() {
            let operands = function.instructions().flat_map(Value::operands);
            for global in operands.filter(|&operand| operand.is_global() && seen.insert(operand)) {
                let symbol = global.name();
                match name(global) {
                    Some(builtin) => _ = reached.builtins.insert(builtin),
                    None if !global.is_function() || symbol.starts_with("llvm.") => {}
                    None if global.is_declaration() => {
                        reached.imports.insert(naming::demangle(&symbol, false).unwrap_or(symbol.into()));
                    }
                    None => pending.push(global),
                }
            }
        }
        reached
    }
}

#[cfg(test)]
mod tests {
    use super::classify;

    #[test]
    fn knows_each_spelling() {
        for (symbol, name) in [
            ("_Z13get_global_idj", "get_global_id"),
            ("get_global_id", "get_global_id"),
            ("_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_i", "read_imagef"),
            ("_Z18convert_float4_rteDv4_i", "convert_float4_rte"),
            ("_Z16__spirv_ocl_sqrtf", "__spirv_ocl_sqrt"),
            ("__spirv_ocl_sqrt", "__spirv_ocl_sqrt"),
            ("__spirv_BuiltInWorkgroupId", "__spirv_BuiltInWorkgroupId"),
        ] {
            assert_eq!(classify(symbol).as_deref(), Some(name));
        }
    }

    #[test]
    fn leaves_the_users_names_alone() {
        for symbol in ["convert_units", "half_step", "_Z6helperf", "_ZN4mine3dotEff", "sine", "_Z99sin", "_Z"]
        {
            assert_eq!(classify(symbol), None, "{symbol}");
        }
    }
}

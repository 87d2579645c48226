//! The device code as nvcc's front end has lowered it to C, in `NAME.cudafe1.gpu`. Only two things are read, which both
//! stand on lines of their own:
//!
//! ```c
//! static __shared__ __var_used__ float _ZZ4blurPdE4line[32];
//! __global__ __var_used__ void _Z4blurPd(
//! double *in){
//! ```

use crate::source::naming;
use foldhash::HashMap;
use typeart_layout::device::Variable;
use typeart_layout::{Builtin, Space, TypeRef};

/// The words of a declaration that do not name its type.
const SPECIFIERS: &[&str] = &["static", "extern", "const", "volatile", "__var_used__"];

#[derive(Default)]
pub struct Lowered {
    /// By the kernel's symbol.
    pub parameter_names: HashMap<String, Vec<String>>,
    pub shared: Vec<Variable>,
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// In `float *data` or `int (*f)(int)`.
fn declared_name(declaration: &str) -> &str {
    words(declaration.split([')', '[']).next().unwrap_or_default()).next_back().unwrap_or_default()
}

fn builtin(declaration: &str, name: &str) -> Option<Builtin> {
    use Builtin::*;
    let spelt = declaration.rsplit_once(name)?.0;
    let kept = words(spelt).filter(|word| !SPECIFIERS.contains(word));
    Some(match &*kept.collect::<Vec<_>>().join(" ") {
        _ if spelt.contains('(') => return None,
        _ if spelt.contains('*') => Pointer,
        "__nv_bool" => Bool,
        "char" => Char,
        "unsigned char" => UChar,
        "short" => Int16,
        "unsigned short" => UInt16,
        "int" => Int32,
        "unsigned" => UInt32,
        "long" | "long long" => Int64,
        "unsigned long" | "unsigned long long" => UInt64,
        "float" => Float32,
        "double" => Float64,
        _ => return None,
    })
}

/// A variable of another type than a scalar, or one that the launch sizes, is bytes.
fn shared(declaration: &str, file: &str, line: u32) -> Option<Variable> {
    let declarator =
        declaration.split_once("__shared__")?.1.strip_suffix(';')?.split(" __attribute__").next()?;
    let symbol = declared_name(declarator);
    let mut extents = declarator.split('[').skip(1).map(|rest| rest.split_once(']')?.0.parse::<u64>().ok());
    let count = extents.try_fold(1u64, |count, extent| count.checked_mul(extent?));
    let typed = builtin(declarator, symbol).zip(count);
    let whole = naming::demangle(symbol, false).unwrap_or_else(|| symbol.into());
    let (function, name) =
        whole.rsplit_once("::").filter(|_| symbol.starts_with("_ZZ")).unwrap_or(("", &whole));
    Some(Variable {
        name: name.into(),
        symbol: symbol.into(),
        file: file.into(),
        line,
        function: function.split('(').next().unwrap_or_default().into(),
        ty: typed.map_or(TypeRef::BYTES, |(ty, _)| TypeRef::Builtin(ty)),
        count: typed.map(|(_, count)| count),
        space: Space::Shared,
        resource: None,
        properties: Default::default(),
    })
}

pub fn read(text: &str) -> Lowered {
    let (mut lowered, mut kernel) = (Lowered::default(), None::<(String, Vec<String>)>);
    let (mut file, mut number) = ("", 0);
    for line in text.lines().map(str::trim) {
        if let Some(marker) = line.strip_prefix("# ") {
            let (digits, name) = marker.split_once(' ').unwrap_or((marker, ""));
            (file, number) = (name.split('"').nth(1).unwrap_or(file), digits.parse().unwrap_or(0));
            continue;
        }
        if let Some((_, names)) = &mut kernel {
            names.extend((!line.is_empty()).then(|| declared_name(line).into()));
            lowered.parameter_names.extend(kernel.take_if(|_| line.ends_with('{')));
        } else if line.ends_with('(') && line.contains("__global__") {
            kernel = words(line).next_back().map(|symbol| (symbol.into(), Vec::new()));
        } else if line.contains("__shared__ ") {
            let is_new = |new: &Variable| lowered.shared.iter().all(|old| old.symbol != new.symbol);
            let variable = shared(line, file, number).filter(is_new);
            lowered.shared.extend(variable);
        }
        number += 1;
    }
    lowered
}

//! The code that a module needs where Flang cannot call gfortran's procedure as it is: one that takes an array descriptor, or
//! one that a module holds. It is LLVM IR, of which Flang puts what a file uses into that file's object. So links need nothing.

use super::table::{Linkage, Procedure, Table, Type};
use std::collections::BTreeMap;
use std::fmt::Write;
use typeart_layout::mpi::THUNK_SUFFIX;

#[derive(Default)]
pub struct Thunks(BTreeMap<String, String>);

impl Thunks {
    /// Puts a thunk in the place of each procedure that needs one, and leaves its name as a generic one.
    pub fn insert_into(&mut self, table: &mut Table) {
        let mut renamed = BTreeMap::new();
        for (name, mut procedure) in std::mem::take(&mut table.procedures) {
            let has_descriptor = procedure.signature.arguments.iter().any(|it| it.ty == Type::Described);
            let target = match &procedure.linkage {
                // A callback such as MPI_COMM_DUP_FN is passed on, which a generic name cannot be. That of mpif.h does the same.
                Linkage::Module(_) if name.ends_with("_fn") || name.ends_with("_fn_null") => {
                    procedure.linkage = Linkage::External;
                    None
                }
                Linkage::Module(symbol) => Some(symbol.clone()),
                Linkage::External if has_descriptor => Some(format!("{name}_")),
                _ => None,
            };
            let Some(target) = target else {
                table.procedures.insert(name, procedure);
                continue;
            };
            let thunk = format!("{name}{THUNK_SUFFIX}");
            if let Some(code) = code(&thunk, &target, &procedure) {
                self.0.insert(thunk.clone(), code);
                table.procedures.insert(thunk.clone(), Procedure { linkage: Linkage::External, ..procedure });
                renamed.insert(name, thunk);
            }
        }
        let mut unnamed = renamed.clone();
        for specifics in table.generics.values_mut() {
            unnamed.retain(|name, _| !specifics.contains(name));
            *specifics = specifics.iter().map(|name| renamed.get(name).unwrap_or(name).clone()).collect();
            specifics.retain(|name| table.procedures.contains_key(name));
        }
        table.generics.extend(unnamed.into_iter().map(|(name, thunk)| (name, [thunk].into())));
    }

    pub fn text(&self) -> String {
        self.0.values().fold(include_str!("thunks.ll").into(), |text, code| text + code)
    }
}

/// `None` for a signature that none of MPI's standard procedures has.
fn code(name: &str, target: &str, Procedure { signature, .. }: &Procedure) -> Option<String> {
    let result = match &signature.result {
        None => "void".into(),
        Some(Type::Intrinsic(name, kind)) if name == "integer" || name == "logical" => {
            format!("i{}", 8 * u32::from(*kind))
        }
        Some(_) => return None,
    };
    let (mut parameters, mut arguments, mut body) = (Vec::new(), Vec::new(), String::new());
    for (index, argument) in signature.arguments.iter().enumerate() {
        if argument.attributes.contains(&"value") {
            return None;
        }
        parameters.push(format!("ptr %a{index}"));
        if argument.ty == Type::Described {
            _ = writeln!(body, "  %d{index} = alloca %gfortran");
            _ = writeln!(body, "  call void @typeart.describe(ptr %d{index}, ptr %a{index})");
        }
        arguments.push(format!("ptr %{}{index}", if argument.ty == Type::Described { 'd' } else { 'a' }));
    }
    // Both compilers pass the lengths of strings last.
    let strings = signature.arguments.iter().filter(|it| matches!(it.ty, Type::Character(_)));
    let lengths: Vec<_> = (0..strings.count()).map(|index| format!("i64 %n{index}")).collect();
    let [parameters, arguments] =
        [parameters, arguments].map(|list| [list, lengths.clone()].concat().join(", "));
    let (keep, give) = if signature.result.is_some() { ("%r = ", " %r") } else { ("", "") };
    Some(format!(
        "declare {result} @{target}({parameters})\ndefine {result} @{name}_({parameters}) alwaysinline {{\n\
        {body}  {keep}call {result} @{target}({arguments})\n  ret {result}{give}\n}}\n"
    ))
}

//! The code that a module needs where Flang cannot call gfortran's procedure as it is: one that takes an array descriptor, or
//! one that a module holds. It is LLVM IR, of which Flang puts what a file uses into that file's object. So links need nothing.

use super::table::{Entity, Linkage, Procedure, Table, Type};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use typeart_layout::mpi::THUNK_SUFFIX;

/// The declaration or definition of each symbol.
#[derive(Default)]
pub struct Thunks(BTreeMap<String, String>);

impl Thunks {
    /// Changes the table of a module so that Flang reaches each procedure.
    pub fn insert_into(&mut self, table: &mut Table, module: &str) {
        let specifics: BTreeSet<_> = table.generics.values().flatten().cloned().collect();
        for (name, procedure) in std::mem::take(&mut table.procedures) {
            let has_descriptor = procedure.signature.arguments.iter().any(|it| it.ty == Type::Described);
            let target = match &procedure.linkage {
                Linkage::Module(symbol) => symbol.clone(),
                Linkage::External if has_descriptor => format!("{name}_"),
                _ => {
                    table.procedures.insert(name, procedure);
                    continue;
                }
            };
            let own = format!("{name}{THUNK_SUFFIX}");
            let (symbol, code, linkage) = if specifics.contains(&name) {
                let Some(code) = thunk(&own, &target, &procedure) else { continue };
                (format!("{own}_"), code, Linkage::External)
            } else if !has_descriptor && !procedure.signature.is_elemental {
                // It becomes a pointer, since MPI knows a callback such as MPI_CONVERSION_FN_NULL by its address.
                let (symbol, ty) = (format!("_QM{module}E{name}"), Type::Procedure(Some(own.clone())));
                let pointer =
                    Entity { name: name.clone(), ty, extents: Vec::new(), attributes: vec!["pointer"] };
                table.variables.insert(name, (pointer, None));
                (symbol.clone(), format!("@{symbol} = constant ptr @{target}\n"), Linkage::Abstract)
            } else {
                continue;
            };
            self.0.extend([(symbol, code), (target.clone(), format!("declare void @{target}()\n"))]);
            table.procedures.insert(own, Procedure { linkage, ..procedure });
        }
        for specifics in table.generics.values_mut() {
            let names = specifics.iter().flat_map(|name| [name.clone(), format!("{name}{THUNK_SUFFIX}")]);
            *specifics = names.filter(|name| table.procedures.contains_key(name)).collect();
        }
    }

    pub fn text(&self) -> String {
        self.0.values().fold(include_str!("thunks.ll").into(), |text, code| text + code)
    }
}

/// `None` for a signature that none of MPI's standard procedures has.
fn thunk(name: &str, target: &str, Procedure { signature, .. }: &Procedure) -> Option<String> {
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
        "define {result} @{name}_({parameters}) alwaysinline {{\n\
        {body}  {keep}call {result} @{target}({arguments})\n  ret {result}{give}\n}}\n"
    ))
}

//! The calls of functions that a declaration describes: a built-in one from share/api, or one in a file of the option `api`.
//!
//! A function is found by its name, and a call must then have the declared parameters. Whether a library's function
//! really is that library's can often be told only when the program runs.

use crate::llvm::{Module, Value};
use crate::source::naming::{demangle, outside_brackets};
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;
use typeart_layout::Builtin;
use typeart_layout::api::catalogue::Catalogue;
use typeart_layout::api::{self, Cell, Declaration, Element, Item, Linked, Passing};
use typeart_options::Options;

const BUILT_IN: Catalogue = Catalogue(include_bytes!(concat!(env!("OUT_DIR"), "/declarations")));
/// What builds of BLAS and LAPACK with 64-bit integers add to a name, so as to stand beside those with 32.
const WIDE_SUFFIXES: &[&str] = &["_64_", "64_", "_64"];

pub struct DeclaredCall {
    pub call: Value,
    pub function: Rc<Linked>,
    /// For each parameter, the positions of the call's arguments that make it up. A complex number may take two.
    pub positions: Vec<std::ops::Range<usize>>,
}

impl DeclaredCall {
    /// The first of a parameter.
    pub fn argument(&self, parameter: usize) -> Value {
        self.call.operand(self.positions[parameter].start)
    }
}

/// What a symbol says about its function.
#[derive(Default)]
struct Name {
    /// Without template arguments.
    plain: String,
    /// As a Fortran procedure.
    fortran: String,
    /// The types of a C++ function's parameters.
    parameters: Option<Vec<String>>,
}

impl Name {
    fn of(symbol: &str) -> Self {
        if let Some(name) = demangle(symbol, false) {
            let signature = outside_brackets(&demangle(symbol, true).unwrap_or_default());
            let list = signature.split_once('(').and_then(|it| Some(it.1.rsplit_once(')')?.0));
            return Self {
                plain: outside_brackets(&name),
                parameters: list.map(split_parameters),
                ..Self::default()
            };
        }
        // Flang calls a module's procedure `_QMmodulePname`.
        let fortran = match symbol.strip_prefix("_QM").and_then(|it| it.split_once('P')) {
            Some((module, procedure)) => format!("{module}::{procedure}"),
            None => symbol.trim_end_matches('_').to_ascii_lowercase(),
        };
        Self { plain: symbol.into(), fortran, parameters: None }
    }
}

fn split_parameters(list: &str) -> Vec<String> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    list.split(is_separator).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
}

/// The last part of a C++ or C name as it stands in a symbol. Looking for these saves demangling every function.
fn mangled_ends(declarations: &[Declaration]) -> Vec<String> {
    let last = |it: &Declaration| it.name.rsplit("::").next().map(|name| format!("{}{name}", name.len()));
    declarations.iter().filter(|it| !it.is_fortran).filter_map(last).collect()
}

/// Whether this overload of a C++ function is the declared one. `send(float*)` is not `send(double x[n])`.
fn is_overload(declaration: &Declaration, written: &[String]) -> bool {
    let this = usize::from(declaration.parameters.first().is_some_and(|it| it.0 == "this"));
    let has_type = |parameter: usize, pointee: &str| {
        let buffer = declaration.buffers.iter().find(|it| it.parameter() == Some(parameter));
        match (buffer.map(|it| &it.element), Builtin::spelled(pointee)) {
            (Some(Element::Fixed(Item::Builtin(declared))), Some(actual)) => {
                *declared == actual || declared.is_raw_storage() || actual.is_raw_storage()
            }
            _ => true,
        }
    };
    let agrees = |((parameter, (_, passing)), written): ((usize, &(String, Passing)), &String)| match passing
    {
        Passing::Pointer => written.strip_suffix('*').is_some_and(|pointee| has_type(parameter, pointee)),
        Passing::Reference => written.strip_suffix('&').is_some_and(|pointee| has_type(parameter, pointee)),
        _ => true,
    };
    let declared = declaration.parameters.iter().enumerate().skip(this);
    declared.len() == written.len() && declared.zip(written).all(agrees)
}

/// `None` if the call does not have the declared parameters.
fn positions(call: Value, declaration: &Declaration, is_cxx: bool) -> Option<Vec<std::ops::Range<usize>>> {
    let types: Vec<_> = call.arguments().map(Value::ty).collect();
    let from = |mut next: usize| {
        let mut positions = Vec::new();
        for &(_, passing) in &declaration.parameters {
            let (ty, start) = (*types.get(next)?, next);
            let (is_integer, (scalar, count)) =
                (ty.integer_bits().is_some_and(|bits| bits <= 64), ty.scalars());
            next += match passing {
                Passing::Signed | Passing::Unsigned | Passing::BlasInteger => is_integer.then_some(1),
                Passing::Handle => Some(1),
                Passing::Pointer | Passing::Text | Passing::Reference => ty.is_pointer().then_some(1),
                Passing::Float(builtin) => match Item::Builtin(builtin).cell()? {
                    Cell::Floats(parts, size) if scalar.float_bits() == Some(8 * u32::from(size)) => {
                        Some(usize::from(parts) / count as usize).filter(|&it| it > 0)
                    }
                    _ => None,
                },
            }?;
            positions.push(start..next);
        }
        // Fortran passes the lengths of texts last, and C often leaves them out.
        let (texts, rest) =
            (declaration.parameters.iter().filter(|it| it.1 == Passing::Text).count(), types.get(next..)?);
        (rest.len() <= texts && rest.iter().all(|ty| ty.integer_bits().is_some())).then_some(positions)
    };
    let first = usize::from(!types.is_empty() && call.argument_has(0, "sret"));
    let has_this = is_cxx && types.get(first).is_some_and(|ty| ty.is_pointer());
    from(first).or_else(|| from(first + 1).filter(|_| has_this))
}

/// The driver has refused a faulty file already, so an error here is of a build that goes without it.
fn read_files(options: &Options) -> Vec<(&Path, Vec<Declaration>)> {
    let read = |path: &Path| {
        let text = std::fs::read(path).map_err(|error| format!(" {error}"));
        text.and_then(|text| api::read(&String::from_utf8_lossy(&text)).map_err(|error| error.to_string()))
            .inspect_err(|error| {
                eprintln!("typeart: warning: the declarations are left out: {}:{error}", path.display())
            })
    };
    options.api.iter().filter_map(|path| Some((&**path, read(path).ok()?))).collect()
}

/// The declarations that a symbol may stand for, each with whether the symbol says that its integers are wide.
fn candidates(symbol: &str, name: &Name, catalogue: Catalogue) -> Vec<(Declaration, bool)> {
    let named = |name: &Name| -> Vec<_> {
        let in_c = catalogue.named(&name.plain).filter(|it| !it.is_fortran);
        in_c.chain(catalogue.named(&name.fortran).filter(|it| it.is_fortran)).collect()
    };
    let narrow = WIDE_SUFFIXES.iter().find_map(|suffix| symbol.strip_suffix(suffix));
    let wide = narrow.into_iter().flat_map(|it| named(&Name::of(it))).filter(Declaration::has_blas_integers);
    named(name).into_iter().map(|it| (it, false)).chain(wide.map(|it| (it, true))).collect()
}

/// In the module's order.
pub fn find(module: Module, options: &Options) -> Vec<DeclaredCall> {
    let files = read_files(options);
    let own: Vec<_> = files.iter().flat_map(|file| file.1.iter().cloned()).collect();
    // No library but HDF5 has declarations for C++.
    let (ends, own) = (mangled_ends(&own), Catalogue::encode(own));
    let may_be_declared = |symbol: &str| {
        !symbol.starts_with("_Z") || symbol.contains("2H5") || ends.iter().any(|end| symbol.contains(&**end))
    };
    let (mut calls, mut misfits) = (Vec::new(), BTreeMap::new());
    for callee in
        module.functions().filter(|it| may_be_declared(&it.name()) && it.direct_calls().next().is_some())
    {
        let symbol = callee.name();
        let name = Name::of(&symbol);
        let own = candidates(&symbol, &name, Catalogue(&own));
        let own_name = own
            .first()
            .map(|it| &it.0)
            .filter(|it| !it.library.may_have_namesakes())
            .map(|it| it.name.clone());
        let fits = |(it, _): &(Declaration, bool)| {
            (callee.is_declaration() || !it.library.may_have_namesakes())
                && name.parameters.as_ref().is_none_or(|written| is_overload(it, written))
        };
        let link = |(declaration, is_wide): (Declaration, bool)| {
            Rc::new(Linked {
                symbols: declaration.symbols(),
                declaration,
                symbol: symbol.to_string(),
                is_wide,
            })
        };
        let all = if own.is_empty() { candidates(&symbol, &name, BUILT_IN) } else { own };
        let functions: Vec<_> = all.into_iter().filter(fits).map(link).collect();
        let matched = |call: Value| {
            functions.iter().find_map(|function| {
                let positions = positions(call, &function.declaration, name.parameters.is_some())?;
                Some(DeclaredCall { call, function: function.clone(), positions })
            })
        };
        let found: Vec<_> = callee.direct_calls().map(|call| matched(call).ok_or(call)).collect();
        if let Some((declared, &call)) = own_name.zip(found.iter().find_map(|it| it.as_ref().err())) {
            misfits.insert(declared, (call, name.parameters.is_some()));
        }
        calls.extend(found.into_iter().flatten());
    }
    for (name, (call, is_cxx)) in misfits {
        // If one overload fits, the others are taken to be left out on purpose.
        if !is_cxx || calls.iter().all(|it| it.function.declaration.name != name) {
            warn_of_misfit(call, &name, &files);
        }
    }
    calls
}

fn warn_of_misfit(call: Value, name: &str, files: &[(&Path, Vec<Declaration>)]) {
    let place = call.location().map(|it| it.facts());
    let place = place
        .map_or("typeart".into(), |it| format!("{}:{}:{}", it.file.get().escape_debug(), it.line, it.column));
    let declared = files
        .iter()
        .find_map(|(path, all)| Some((path.display(), all.iter().find(|it| it.name == name)?.line)));
    if let Some((path, line)) = declared {
        eprintln!(
            "{place}: warning: this call of {name} is not checked: its arguments are not those declared at {path}:{line}"
        );
    }
}

//! Reads the prototypes of Debian's headers, and writes the table of `trials.h`.

use crate::support::Folder;
use regex_lite::Regex;
use std::fmt::Write;

#[derive(Clone)]
pub struct Parameter {
    name: String,
    /// Of `enum type`.
    kind: &'static str,
    is_pointer: bool,
    is_const: bool,
}

#[derive(Clone)]
pub struct Routine {
    pub symbol: String,
    parameters: Vec<Parameter>,
}

/// Each kind with a word of the headers that shows it, and its type in C. The first that fits counts.
const KINDS: &[(&str, &str, &str)] = &[
    ("CALLBACK", "_SELECT", "void*"),
    ("FLAG", "CBLAS_", "int"),
    ("LETTER", "char", "char"),
    ("INTEGER", "int32_t", "int"),
    ("FLOAT_COMPLEX", "float _Complex", "float _Complex"),
    ("DOUBLE_COMPLEX", "double _Complex", "double _Complex"),
    ("FLOAT", "float", "float"),
    ("DOUBLE", "double", "double"),
    ("INTEGER", "int", "int"),
];

fn parameter(text: &str, symbol: &str) -> Option<Parameter> {
    let (ty, name) = text.trim().rsplit_once([' ', '*'])?;
    // CBLAS has `void*` for complex numbers.
    let is_double = ["cblas_z", "cblas_d", "cblas_iz"].iter().any(|it| symbol.starts_with(it));
    let ty = ty.replace("void", if is_double { "double _Complex" } else { "float _Complex" });
    Some(Parameter {
        name: name.to_lowercase(),
        kind: KINDS.iter().find(|it| ty.contains(it.1))?.0,
        is_pointer: text.contains('*'),
        is_const: text.contains("const"),
    })
}

/// The lengths of Fortran's texts have no names, and are left out.
pub fn read(folder: &Folder, header: &str) -> Vec<Routine> {
    let text = folder.run(&format!("clang-22 -E -P -include {header} -xc /dev/null | tr -s ' \n' ' '"));
    let prototype = Regex::new(r" (\w+) ?\(([^()]*)\) ?$").unwrap();
    let routine = |found: regex_lite::Captures| Routine {
        symbol: found[1].into(),
        parameters: found[2].split(',').filter_map(|it| parameter(it, &found[1])).collect(),
    };
    text.split(';').filter_map(|it| prototype.captures(it)).map(routine).collect()
}

impl Routine {
    /// As `typeart api` and reports have it.
    pub fn name(&self) -> &str {
        self.symbol.trim_end_matches('_')
    }

    /// The Fortran routine that one of CBLAS stands for.
    pub fn in_fortran(&self) -> Self {
        let name = &self.symbol["cblas_".len()..];
        let kept = &self.parameters[..self.parameters.len() - usize::from(name.ends_with("_sub"))];
        let by_reference = |it: &Parameter| Parameter {
            kind: if it.kind == "FLAG" { "LETTER" } else { it.kind },
            is_const: it.is_const || !it.is_pointer,
            is_pointer: true,
            ..it.clone()
        };
        Self {
            symbol: format!("{}_", name.trim_end_matches("_sub")),
            parameters: kept.iter().filter(|it| it.name != "layout").map(by_reference).collect(),
        }
    }
}

pub fn table(routines: &[Routine], trials: impl Fn(&Routine) -> usize) -> String {
    let (mut calls, mut rows) = (String::new(), String::new());
    for routine @ Routine { symbol, parameters } in routines {
        let (mut types, mut arguments, mut described) = (Vec::new(), Vec::new(), String::new());
        for (at, Parameter { name, kind, is_pointer, is_const }) in parameters.iter().enumerate() {
            let ty = KINDS.iter().find(|it| it.0 == *kind).unwrap().2;
            types.push(if *is_pointer { "void*" } else { ty });
            arguments.push(if *is_pointer { format!("p[{at}]") } else { format!("*({ty}*)p[{at}]") });
            write!(described, "{{\"{name}\", {kind}, {is_pointer}, {is_const}}}, ").unwrap();
        }
        for _ in parameters.iter().filter(|it| it.kind == "LETTER" && symbol.ends_with('_')) {
            types.push("size_t");
            arguments.push("1".into());
        }
        let (name, types, arguments) = (routine.name(), types.join(", "), arguments.join(", "));
        writeln!(
            calls,
            "void {symbol}({types}); static void call_{name}(void** p) {{ {symbol}({arguments}); }}"
        )
        .unwrap();
        writeln!(rows, "{{\"{name}\", call_{name}, {}, {{{described}}}}},", trials(routine)).unwrap();
    }
    format!(
        "#include <stdbool.h>\n#include \"trials.h\"\n{calls}const struct routine routines[] = {{\n{rows}{{0}}}};\n"
    )
}

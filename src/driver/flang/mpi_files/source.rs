//! Writes a table as the source of a module for Flang.

use super::table::{Entity, Linkage, Procedure, Signature, Table, Type};
use std::collections::{BTreeSet, HashMap};
use std::fmt::Write;

/// The MPIs have hundreds of procedures for this name, and some are for kinds that Flang lacks. `thunks.ll` has this one.
const SIZEOF: &str = "interface mpi_sizeof
subroutine NAME(x, size, ierror) bind(c, name='typeart_mpi_sizeof')
type(*), intent(in) :: x(..)
integer, intent(out) :: size
integer, intent(out)OPTIONAL :: ierror
end
end interface
private NAME
";

/// The parts of a module that do not come from its table.
#[derive(Default)]
pub struct Frame<'a> {
    pub name: &'a str,
    /// The module that it builds on. What that declares is taken from there, so that a program can use both.
    pub base: Option<(&'a str, &'a Table)>,
    /// Declarations, and the names that they take.
    pub preamble: String,
    pub taken: BTreeSet<String>,
}

fn spelling(ty: &Type) -> String {
    match ty {
        Type::Intrinsic(name, kind) => format!("{name}({kind})"),
        Type::Character(length) => format!("character({})", length.map_or("*".into(), |it| it.to_string())),
        Type::Derived(name) => format!("type({name})"),
        Type::Address | Type::Described => "type(*)".into(),
        Type::Procedure(Some(interface)) => format!("procedure({interface})"),
        Type::Procedure(None) => "procedure()".into(),
    }
}

fn declaration(entity: &Entity, more: &str, extents: impl Iterator<Item = String>) -> String {
    let attributes: String = entity.attributes.iter().map(|it| format!(", {it}")).collect();
    let shape = extents.reduce(|all, it| format!("{all},{it}")).map_or(String::new(), |it| format!("({it})"));
    format!("{}{attributes}{more} :: {}{shape}\n", spelling(&entity.ty), entity.name)
}

fn variable(entity: &Entity, more: &str) -> String {
    declaration(entity, more, entity.extents.iter().map(|it| it.unwrap_or(1).to_string()))
}

/// Whether the procedure transfers data, and is done with it when it returns. MPICH 4.0 lacks `asynchronous` in places.
fn is_blocking(signature: &Signature) -> bool {
    let takes = |ty: &str| signature.arguments.iter().any(|it| it.ty == Type::Derived(ty.into()));
    let is_kept = |it: &Entity| it.ty == Type::Described && it.attributes.contains(&"asynchronous");
    takes("mpi_datatype")
        && !takes("mpi_request")
        && !takes("mpi_win")
        && !signature.arguments.iter().any(is_kept)
}

fn argument(entity: &Entity, signature: &Signature, table: &Table, is_f08: bool) -> String {
    let mut entity = entity.clone();
    match &entity.ty {
        // To an array, Flang refuses to pass an element of a pointer array. To this scalar it passes both, and copies a section
        // with gaps in and out. As `type(*)`, which the standard has for mpi_f08, it takes no type with bound procedures. As a
        // real it takes all that an implicit interface does, which is all but `type(*)`. To an integer, Flang would pass the value
        // of a `c_ptr` or a `c_funptr` in place of its address.
        Type::Address => {
            entity.attributes.retain(|it| ["intent(in)", "optional"].contains(it));
            if !is_f08 {
                entity.ty = Type::Intrinsic("real".into(), 4);
            }
            format!("!dir$ ignore_tkr(tkr) {}\n{}", entity.name, declaration(&entity, "", None.into_iter()))
        }
        // MPICH makes a derived datatype of a section with gaps, which it cannot always do, and cannot reduce. gfortran's programs
        // count on a copy of sections such as `a%x`.
        Type::Described => {
            let more = if is_blocking(signature) { ", contiguous" } else { "" };
            declaration(&entity, more, ["..".into()].into_iter())
        }
        Type::Procedure(interface) => {
            let ty = Type::Procedure(interface.clone().filter(|it| table.procedures.contains_key(it)));
            declaration(&Entity { ty, ..entity }, "", None.into_iter())
        }
        _ => {
            entity.attributes.retain(|&it| it != "asynchronous");
            let rank = entity.extents.len();
            declaration(&entity, "", (1..=rank).map(|it| if it == rank { "*" } else { "1" }.into()))
        }
    }
}

fn interface(
    name: &str,
    Procedure { signature, linkage }: &Procedure,
    table: &Table,
    is_f08: bool,
) -> String {
    let names: Vec<_> = signature.arguments.iter().map(|it| &*it.name).collect();
    let arguments: String =
        signature.arguments.iter().map(|it| argument(it, signature, table, is_f08)).collect();
    format!(
        "{}interface\n{}{} {name}({}){}\nimport\n{arguments}{}end\nend interface\n",
        if *linkage == Linkage::Abstract { "abstract " } else { "" },
        if signature.is_elemental { "elemental " } else { "" },
        if signature.result.is_some() { "function" } else { "subroutine" },
        names.join(", &\n"),
        if let Linkage::C(symbol) = linkage { format!(" bind(c, name='{symbol}')") } else { String::new() },
        signature.result.as_ref().map_or(String::new(), |ty| format!("{} :: {name}\n", spelling(ty))),
    )
}

fn declares(table: &Table, name: &str) -> bool {
    table.types.contains_key(name)
        || table.constants.contains_key(name)
        || table.variables.contains_key(name)
        || table.procedures.contains_key(name)
        || table.generics.contains_key(name)
}

pub fn module(table: &Table, frame: &Frame) -> String {
    let names = table.types.keys().chain(table.constants.keys()).chain(table.variables.keys());
    let names: BTreeSet<_> = names.chain(table.procedures.keys()).chain(table.generics.keys()).collect();
    let is_f08 = frame.name.contains("f08");
    let is_operator = |name: &str| name.ends_with(')');
    let is_public = |name: &str| table.exports.contains(name) || is_operator(name);
    let in_base = |name: &str| {
        let is_in = |base: &Table| declares(base, name) && (base.exports.contains(name) || is_operator(name));
        frame.base.is_some_and(|(_, base)| is_in(base)) && (name == "mpi_sizeof" || !name.contains("sizeof"))
    };
    let is_own = |name: &str| !in_base(name) && !frame.taken.contains(name) && !name.contains("sizeof");

    let mut text = format!("module {}\n", frame.name);
    let c_binding: BTreeSet<_> =
        table.c_binding.iter().map(String::as_str).chain(["c_ptr", "c_funptr"]).collect();
    c_binding.iter().for_each(|name| _ = writeln!(text, "use, intrinsic :: iso_c_binding, only: {name}"));
    if let Some((base, _)) = frame.base {
        names.iter().filter(|it| in_base(it)).for_each(|name| _ = writeln!(text, "use {base}, only: {name}"));
    }
    text += &frame.preamble;
    let declared = names.iter().map(|it| it.as_str()).filter(|it| is_own(it) || in_base(it));
    declared
        .chain(c_binding)
        .filter(|it| !is_public(it))
        .for_each(|name| _ = writeln!(text, "private {name}"));

    for (name, ty) in table.types.iter().filter(|it| is_own(it.0)) {
        let components: String = ty.components.iter().map(|it| variable(it, "")).collect();
        let (binding, sequence) = if ty.is_sequence { ("", "sequence\n") } else { (", bind(c)", "") };
        _ = writeln!(text, "type{binding} :: {name}\n{sequence}{components}end type");
    }
    for (name, (ty, value)) in table.constants.iter().filter(|it| is_own(it.0)) {
        _ = writeln!(text, "{}, parameter :: {name} = {value}", spelling(ty));
    }

    // Each use of the module has Flang read all of it, so an interface is written once for all that have it. And old programs
    // declare MPI's procedures `external`, which Flang allows only for those of a `procedure` statement.
    let mut written = HashMap::new();
    let mut procedures: Vec<_> = table.procedures.iter().filter(|it| is_own(it.0)).collect();
    procedures.sort_by_key(|(_, it)| it.linkage != Linkage::Abstract);
    for (name, it) in procedures {
        let can_share = it.linkage == Linkage::External && !it.signature.is_elemental;
        if !can_share || table.generics.contains_key(name) {
            text += &interface(name, it, table, is_f08);
            continue;
        }
        let fresh = format!("{}_interface_{}", frame.name, written.len());
        let shared = written.entry(&it.signature).or_insert_with(|| {
            let shape = Procedure { linkage: Linkage::Abstract, ..it.clone() };
            _ = writeln!(text, "{}private {fresh}", interface(&fresh, &shape, table, is_f08));
            fresh
        });
        _ = writeln!(text, "procedure({shared}) :: {name}");
    }
    for (_, (entity, symbol)) in table.variables.iter().filter(|it| is_own(it.0)) {
        let binding = symbol.as_ref().map(|it| format!(", &\nbind(c, name='{it}')"));
        text += &variable(entity, &binding.unwrap_or_default());
    }
    for (name, specifics) in table.generics.iter().filter(|it| is_own(it.0)) {
        let specifics: String = specifics.iter().map(|it| format!("procedure {it}\n")).collect();
        _ = writeln!(text, "interface {name}\n{specifics}end interface");
    }
    if frame.base.is_none() {
        let optional = if is_f08 { ", optional" } else { "" };
        text += &SIZEOF.replace("NAME", &format!("{}_sizeof_any", frame.name)).replace("OPTIONAL", optional);
    }
    text + "end module\n"
}

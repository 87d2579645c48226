//! Imports go only downward: by a fixed order of layers where a part has one, and never in a circle.

mod imports;

use imports::{EVERYTHING, Graph};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// Each part's root, and its layers from top to bottom.
const LAYERED: &[(&str, &[&str])] = &[
    (
        "src/runtime/lib.rs",
        &["lifecycle", "entry", "checks", "report", "matcher", "memory", "model", "index", "sys"],
    ),
    ("src/instrument/lib.rs", &["pipeline", "device", "calls", "witness", "memory", "source", "llvm"]),
    ("src/lib.rs", &["cli", "driver"]),
];

const WITHOUT_CIRCLES: &[&str] =
    &["src/driver/mod.rs", "src/cli/mod.rs", "src/layout/lib.rs", "src/mlir/lib.rs", "src/stacks/lib.rs"];

fn imports_where(graph: &Graph, is_wrong: impl Fn(&str, &str) -> bool) -> Vec<String> {
    let imports = graph.iter().flat_map(|(from, all)| all.iter().map(move |(to, file)| (from, to, file)));
    let wrong = imports.filter(|(from, to, _)| *to == EVERYTHING || is_wrong(from, to));
    wrong.map(|(from, to, file)| format!("{from} imports {to} in {}", file.display())).collect()
}

fn faults_of_order(graph: &Graph, layers: &[&str]) -> Vec<String> {
    let depth = |name: &str| layers.iter().position(|layer| *layer == name);
    let mut faults = imports_where(graph, |from, to| depth(to) < depth(from));
    faults
        .extend(graph.keys().filter(|name| depth(name).is_none()).map(|name| format!("{name} is no layer")));
    faults.extend(
        layers.iter().filter(|name| !graph.contains_key(**name)).map(|name| format!("{name} is missing")),
    );
    faults
}

fn imports_in_circles(graph: &Graph) -> Vec<String> {
    imports_where(graph, |from, to| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![to]);
        while let Some(name) = next.pop() {
            if seen.insert(name) {
                next.extend(graph.get(name).into_iter().flat_map(|all| all.keys().map(String::as_str)));
            }
        }
        seen.contains(from)
    })
}

fn graph_of(root: &str) -> Graph {
    let graph = imports::graph(&Path::new(env!("CARGO_MANIFEST_DIR")).join(root));
    assert!(graph.values().any(|imports| !imports.is_empty()), "no import was found under {root}");
    graph
}

#[test]
fn layers_import_only_lower_ones() {
    let faults: Vec<_> =
        LAYERED.iter().flat_map(|(root, layers)| faults_of_order(&graph_of(root), layers)).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_modules_import_one_another_in_a_circle() {
    let faults: Vec<_> =
        WITHOUT_CIRCLES.iter().flat_map(|root| imports_in_circles(&graph_of(root))).collect();
    assert!(faults.is_empty(), "{faults:#?}");
}

/// `high` imports `middle`, which imports `low`, whose child has this source.
fn example(root: &str, source: &str) -> Graph {
    let scratch = tempfile::tempdir().unwrap();
    let part = scratch.path().join("part");
    fs::create_dir_all(part.join("low")).unwrap();
    for (name, text) in [
        (root, "mod high; mod middle; mod low; pub use high::Exported;"),
        ("high.rs", "use super::middle::Item;"),
        ("middle.rs", "use super::low::Item;"),
        ("low/mod.rs", "mod child;"),
        ("low/child.rs", source),
    ] {
        fs::write(part.join(name), text).unwrap();
    }
    imports::graph(&part.join(root))
}

const EXAMPLE_LAYERS: &[&str] = &["high", "middle", "low"];

#[test]
fn an_upward_import_is_seen_in_every_spelling() {
    for source in [
        "use crate::high::Item;",
        "use super::super::high;",
        "use {std::fs, crate::{low::{self, Own}, high::{inner::{A, B as C}}}};",
        "use crate::high::*;",
        "use crate::*;",
        "use crate as root;",
        "use crate::Exported;",
        "mod inner { fn f() { super::super::super::high::f() } }",
        "fn f() { use crate::high; }",
        "fn f(_: Vec<Option<crate::high::Item>>) {}",
        "fn f() { assert!(g(crate::high::f())) }",
        "macro_rules! m { () => { $crate::high::f() } }",
        "macro_rules! m { () => { use $crate::{low, high::f}; } }",
        "#[cfg(not(test))] use crate::high;",
    ] {
        let graph = example("lib.rs", source);
        let faults = faults_of_order(&graph, EXAMPLE_LAYERS);
        assert!(matches!(&faults[..], [only] if only.ends_with("low/child.rs")), "{source}: {faults:?}");
        assert!(imports_in_circles(&graph).contains(&faults[0]), "{source}");
    }
    assert_eq!(imports_in_circles(&example("mod.rs", "use crate::part::high;")).len(), 3);
}

#[test]
fn what_only_looks_like_an_upward_import_passes() {
    for (root, source) in [
        ("lib.rs", "use super::high; use other::high::Item; pub(crate) fn f() { high::f() }"),
        ("lib.rs", "/// crate::high\nconst TEXT: &str = \"crate::high::f\";"),
        ("lib.rs", "#[cfg(test)] mod tests { use crate::high; }"),
        ("mod.rs", "use crate::high;"),
    ] {
        let graph = example(root, source);
        assert!(
            faults_of_order(&graph, EXAMPLE_LAYERS).is_empty() && imports_in_circles(&graph).is_empty(),
            "{source}"
        );
    }
}

#[test]
fn the_layers_must_be_just_the_modules() {
    let faults = faults_of_order(&example("lib.rs", ""), &["middle", "low", "gone"]);
    assert_eq!(faults, ["high is no layer", "gone is missing"]);
}

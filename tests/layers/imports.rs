//! Which top-level modules of a source folder name which others. Code under `#[cfg(test)]` is left out.

use proc_macro2::{TokenStream, TokenTree};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

/// For each top-level module, the others that it names, each with a file that does so.
pub type Graph = BTreeMap<String, BTreeMap<String, PathBuf>>;

/// Stands for an import of the root as a whole, such as `use crate::*`, after which any name may be any module's.
pub const EVERYTHING: &str = "*";

type Names = Vec<String>;

#[derive(Default)]
struct Reader {
    file: PathBuf,
    /// Of the files of the current module's children.
    folder: PathBuf,
    /// From the crate's root.
    module: Names,
    modules: Vec<Names>,
    paths: Vec<Mention>,
}

struct Mention {
    file: PathBuf,
    module: Names,
    /// From the crate's root. One that starts with another crate's name leads nowhere.
    target: Names,
    /// The name that a `use` gives it.
    alias: Option<String>,
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let is_test = |list: &syn::MetaList| list.path.is_ident("cfg") && list.tokens.to_string() == "test";
    attributes.iter().any(|attribute| attribute.meta.require_list().is_ok_and(is_test))
}

impl Reader {
    fn read(&mut self, file: PathBuf) {
        let text = fs::read_to_string(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let outer = std::mem::replace(&mut self.file, file);
        self.visit_file(&syn::parse_file(&text).unwrap());
        self.file = outer;
    }

    fn mention(&mut self, path: &[String], alias: Option<String>) {
        let mut target = self.module.clone();
        for name in path {
            match name.as_str() {
                "crate" => target.clear(),
                "super" => _ = target.pop(),
                "self" => {}
                _ => target.push(name.clone()),
            }
        }
        self.paths.push(Mention { file: self.file.clone(), module: self.module.clone(), target, alias });
    }

    fn read_use(&mut self, before: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [before, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.read_use(&with(&path.ident), &path.tree),
            UseTree::Name(it) => self.mention(&with(&it.ident), Some(it.ident.to_string())),
            UseTree::Rename(it) => self.mention(&with(&it.ident), Some(it.rename.to_string())),
            UseTree::Glob(_) => self.mention(before, Some(EVERYTHING.into())),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.read_use(before, tree)),
        }
    }

    /// A macro's tokens have no grammar, so this takes each `use` that parses, and each run of names with `::` between.
    fn read_tokens(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let is_sign = |token: &TokenTree, sign| matches!(token, TokenTree::Punct(it) if it.as_char() == sign);
        let (mut path, mut colons) = (Names::new(), 0);
        for (index, token) in tokens.iter().enumerate() {
            if is_sign(token, ':') {
                colons += 1;
                continue;
            }
            if std::mem::take(&mut colons) != 2 {
                self.mention_if_long(std::mem::take(&mut path));
            }
            match token {
                TokenTree::Ident(name) if name == "use" => {
                    let tree = tokens[index + 1..].iter().take_while(|token| !is_sign(token, ';'));
                    if let Ok(tree) = syn::parse2(tree.filter(|it| !is_sign(it, '$')).cloned().collect()) {
                        self.read_use(&[], &tree);
                    }
                }
                TokenTree::Ident(name) => path.push(name.to_string()),
                TokenTree::Group(group) => self.read_tokens(group.stream()),
                _ => {}
            }
        }
        self.mention_if_long(path);
    }

    fn mention_if_long(&mut self, path: Names) {
        if path.len() > 1 {
            self.mention(&path, None);
        }
    }
}

impl Visit<'_> for Reader {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Fn(syn::ItemFn { attrs, .. })
            | Item::Impl(syn::ItemImpl { attrs, .. })
            | Item::Mod(syn::ItemMod { attrs, .. })
            | Item::Use(syn::ItemUse { attrs, .. })
                if is_for_tests(attrs) => {}
            Item::Use(item) => self.read_use(&[], &item.tree),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.module.push(item.ident.to_string());
        self.modules.push(self.module.clone());
        self.folder.push(item.ident.to_string());
        if item.content.is_some() {
            visit::visit_item_mod(self, item);
        } else {
            let alone = self.folder.with_extension("rs");
            self.read(if alone.exists() { alone } else { self.folder.join("mod.rs") });
        }
        self.folder.pop();
        self.module.pop();
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention_if_long(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.read_tokens(tokens.clone());
    }
}

/// `root` is a crate's lib.rs, or the mod.rs of one of its top-level modules.
pub fn graph(root: &Path) -> Graph {
    let folder = root.parent().unwrap();
    let base =
        Names::from_iter(root.ends_with("mod.rs").then(|| folder.file_name().unwrap().display().to_string()));
    let mut reader = Reader { folder: folder.into(), module: base.clone(), ..Reader::default() };
    reader.read(root.into());

    let top_of = |path: &Names| path.strip_prefix(&base[..]).map(|rest| rest.first().cloned());
    let mut graph: Graph =
        reader.modules.iter().filter_map(|it| Some((top_of(it)??, BTreeMap::new()))).collect();
    let modules: Names = graph.keys().cloned().collect();
    // What the root re-exports still belongs to the module that it comes from.
    let owners_of = |name: String| -> Names {
        if modules.contains(&name) {
            return vec![name];
        }
        let gives_name =
            |it: &&Mention| it.alias.as_ref().is_some_and(|alias| *alias == name || alias == EVERYTHING);
        let exports = reader.paths.iter().filter(|it| it.module == base).filter(gives_name);
        exports.filter_map(|it| top_of(&it.target)?).filter(|owner| modules.contains(owner)).collect()
    };
    for mention in &reader.paths {
        let (Some(Some(from)), Some(name)) = (top_of(&mention.module), top_of(&mention.target)) else {
            continue;
        };
        for to in name.map_or(vec![EVERYTHING.into()], owners_of).into_iter().filter(|to| *to != from) {
            graph.get_mut(&from).unwrap().entry(to).or_insert_with(|| mention.file.clone());
        }
    }
    graph
}

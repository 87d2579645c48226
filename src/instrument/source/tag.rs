//! Ties a fact to a pointer in a way that survives the optimiser.
//!
//! A tag is `llvm.assume(true) ["separate_storage"(pointer, @tag)]`, where `@tag` is a declaration whose name
//! has the fact's number. It follows the pointer through inlining, merging and folding, and vanishes with a
//! dead allocation. The optimiser strips offsets from the pointer, and may put another object in its place.

use crate::llvm::{Builder, Module, Node, Value};
use foldhash::HashMap;
use typeart_layout::Site;

const PREFIX: &str = "__typeart_tag.";
/// The call attribute that numbers the site of a free, which has no result to tag.
const FREE: &str = "typeart-site";

/// A variable or temporary. Most are optimised away, so their types are described only later.
#[derive(Clone)]
pub struct Local {
    pub variable: Option<Node>,
    pub location: Option<Node>,
    pub ty: Option<Node>,
    /// `None` for a variable-length array.
    pub size: Option<u64>,
    /// For a parameter in the caller's memory: the symbol of its function.
    pub parameter_of: Option<String>,
}

/// What a tag says about its pointer.
pub enum Tag {
    /// On the result of an allocator, `alloca` included.
    Block(Site),
    Local(Local),
}

#[derive(Default)]
pub struct Tags {
    tags: Vec<Tag>,
    frees: Vec<Site>,
}

impl Tags {
    pub fn attach(&mut self, builder: &Builder, pointer: Value, tag: Tag) {
        let name = format!("{PREFIX}{}", self.tags.len());
        builder.assume_separate(pointer, builder.module.declare_global(&name, builder.module.int(8)));
        self.tags.push(tag);
    }

    pub fn attach_to_free(&mut self, call: Value, site: Site) {
        call.set_note(FREE, &self.frees.len().to_string());
        self.frees.push(site);
    }

    /// Finds the tags that are left.
    pub fn find(self, module: Module) -> Found {
        let mut found = Found { tags: self, placed: Vec::new(), by_pointer: HashMap::default() };
        for (global, tag) in declarations(module) {
            for assume in global.users().filter(|user| user.calls("llvm.assume")) {
                let operands: Vec<_> = assume.operands().collect();
                for pair in operands.windows(2).skip(1).filter(|pair| pair[1] == global) {
                    found.by_pointer.entry(pair[0]).or_default().push(found.placed.len());
                    found.placed.push((assume, tag));
                }
            }
        }
        found
    }
}

/// The tags that the optimiser has left, by the pointer that each is now on.
pub struct Found {
    tags: Tags,
    /// Each `llvm.assume`, with the number of its tag.
    placed: Vec<(Value, usize)>,
    by_pointer: HashMap<Value, Vec<usize>>,
}

impl Found {
    /// The tags on a pointer, each with its `llvm.assume`: the place from which it holds.
    pub fn on(&self, pointer: Value) -> impl Iterator<Item = (Value, &Tag)> {
        let indices = self.by_pointer.get(&pointer).into_iter().flatten();
        indices.map(|&index| (self.placed[index].0, &self.tags.tags[self.placed[index].1]))
    }

    pub fn site_of_free(&self, call: Value) -> Option<&Site> {
        self.tags.frees.get(call.note(FREE)?.parse::<usize>().ok()?)
    }
}

/// The `@tag` declarations of a module, each with its number.
fn declarations(module: Module) -> Vec<(Value, usize)> {
    let number = |global: Value| global.name().strip_prefix(PREFIX)?.parse().ok();
    module.globals().filter_map(|global| Some((global, number(global)?))).collect()
}

/// Removes every tag from the module.
pub fn erase(module: Module) {
    for (global, _) in declarations(module) {
        while let Some(assume) = global.users().find(|user| user.calls("llvm.assume")) {
            assume.erase();
        }
        global.replace_uses_with(global.ty().zero());
        global.delete();
    }
}

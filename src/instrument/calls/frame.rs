//! What the call stages of all APIs share: the frame that hands a call's site and arguments to the runtime.
//! `typeart_layout::abi::frame` gives its form.

use crate::llvm::{Builder, Module, Value};
use crate::source::unit::Unit;
use std::collections::HashMap;
use typeart_layout::abi::frame;
use typeart_layout::{Purpose, Site};

/// The direct calls of a function.
pub fn of(callee: Value) -> impl Iterator<Item = Value> {
    callee.users().filter(move |user| user.callee() == Some(callee))
}

/// The direct calls of the functions whose names start so.
pub fn of_prefix(module: Module, prefix: &str) -> impl Iterator<Item = Value> {
    let callees = module.functions().filter(move |callee| callee.name().starts_with(prefix));
    callees.flat_map(of)
}

/// Whether a frame can hold the call's arguments.
pub fn takes_words(call: Value) -> bool {
    call.arguments()
        .all(|value| value.ty().is_pointer() || matches!(value.ty().integer_bits(), Some(32 | 64)))
}

pub fn site(call: Value, unit: &mut Unit) -> Site {
    unit.site(Purpose::Call, call.location(), &call.callee().map(Value::name).unwrap_or_default())
}

/// The frames of one API in one module. The calls in a function share one.
pub struct Frames {
    library: Value,
    most_arguments: usize,
    by_function: HashMap<Value, Value>,
}

impl Frames {
    /// `None` if there are no calls. The references to `symbols` are weak, so that the program links with
    /// any version of the library, and with stubs in its place. A symbol in lower case is a variable.
    pub fn new(api: &str, symbols: &[&str], calls: impl Iterator<Item = Value> + Clone) -> Option<Self> {
        let most_arguments = calls.clone().map(|call| call.arguments().count()).max()?;
        let module = calls.last()?.function().module();
        let addresses =
            symbols.iter().map(|name| module.weak_reference(name, name.contains(char::is_uppercase)));
        let words: Vec<_> = std::iter::once(module.word(symbols.len() as u64)).chain(addresses).collect();
        let library = module.define_global(
            &format!("__typeart_{api}_library"),
            module.constant_structure(&words),
            false,
            8,
        );
        Some(Self { library, most_arguments, by_function: HashMap::new() })
    }

    /// Fills the frame before the call, and returns its address.
    pub fn fill(&mut self, call: Value, site: &Site, flags: u64, unit: &mut Unit) -> Value {
        self.fill_first(call.arguments().count(), call, site, flags, unit)
    }

    /// The same with only the first `count` arguments.
    pub fn fill_first(
        &mut self,
        count: usize,
        call: Value,
        site: &Site,
        flags: u64,
        unit: &mut Unit,
    ) -> Value {
        let before = Builder::before(call);
        let (module, length) = (before.module, frame::ARGUMENTS + self.most_arguments);
        let words = *self
            .by_function
            .entry(call.function())
            .or_insert_with(|| before.local(module.int(64).array(length)));
        let store = |index: usize, value| before.store(value, before.offset(words, 8 * index as u64));
        store(frame::LIBRARY, self.library);
        store(frame::SITE, before.word(unit.id(&before, site)));
        store(frame::SHAPE, module.word(count as u64 | flags));
        for (index, argument) in call.arguments().take(count).enumerate() {
            let word = if argument.ty().is_pointer() { argument } else { before.signed_word(argument) };
            store(frame::ARGUMENTS + index, word);
        }
        words
    }
}

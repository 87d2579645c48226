//! A user's own allocator, as `--typeart-allocator` names it.

/// Names are as in the source, so they may hold `::` and template arguments. Argument numbers count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocator {
    pub alloc: String,
    /// The arguments whose product is the size in bytes: at most two, and none if the user named none.
    pub size: Vec<u32>,
    pub free: Option<String>,
    /// The argument of `free` that is the block.
    pub pointer: Option<u32>,
}

impl Allocator {
    pub const SYNTAX: &str = "ALLOC[:SIZE_ARG[*SIZE_ARG]][,FREE[:POINTER_ARG]]";

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut functions = split_outside_brackets(text);
        let (alloc, size) = function(functions.next()?, 2)?;
        let (free, pointer) = match functions.next() {
            Some(text) => function(text, 1).map(|(name, numbers)| (Some(name), numbers.first().copied()))?,
            None => (None, None),
        };
        functions.next().is_none().then_some(Self { alloc, size, free, pointer })
    }
}

/// Splits at commas, but not at those in `Pool<int, 4>::take`.
fn split_outside_brackets(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    text.split(move |c| {
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    })
}

/// Reads `NAME[:N[*N]...]`.
fn function(text: &str, most_numbers: usize) -> Option<(String, Vec<u32>)> {
    let (name, numbers) = match text.rsplit_once(':') {
        Some((name, numbers)) if !name.ends_with(':') => {
            let number = |text: &str| text.trim().parse().ok().filter(|&n| n > 0);
            (name, numbers.split('*').map(number).collect::<Option<Vec<u32>>>()?)
        }
        _ => (text, Vec::new()),
    };
    let name = name.trim().trim_start_matches("::");
    let is_name = |part: &str| !part.contains(':') && part.starts_with(|c: char| !c.is_ascii_digit());
    (name.split("::").all(is_name) && numbers.len() <= most_numbers).then(|| (name.to_owned(), numbers))
}

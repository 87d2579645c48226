//! Carries the bodies of Clang's x86 intrinsics past nvcc's front end, which lacks the builtins that they call.
//!
//! In the preprocessed source, each body becomes one string, which the front end copies to the host's file unread:
//!
//! ```text
//! static inline __m128 _mm_sqrt_ps(__m128 a) { "typeart-body:72657475726e…"; }
//! ```
//!
//! There it becomes code again. The functions also lose `constexpr`, which GCC's intrinsics lack too.

use memchr::memmem;
use typeart_layout::llvm::SUPPORTED;

const MARK: &[u8] = b"\"typeart-body:";
const HEADER_END: &[u8] = b"intrin.h\"";

/// For a line such as `# 12 "FILE" 3`, whether the file is one of Clang's headers of intrinsics.
fn enters_intrinsics(line: &[u8]) -> Option<bool> {
    line.strip_prefix(b"# ")?.first().filter(|first| first.is_ascii_digit())?;
    let has = |part: &[u8]| memmem::find(line, part).is_some();
    Some(has(HEADER_END) && SUPPORTED.into_iter().any(|it| has(format!("/clang/{it}/include/").as_bytes())))
}

#[derive(Default)]
struct Hider {
    out: Vec<u8>,
    /// How many braces of a body are open, and its text so far.
    depth: usize,
    body: Vec<u8>,
    /// The last byte outside bodies that was no space.
    last: u8,
}

impl Hider {
    fn add(&mut self, byte: u8) {
        if self.depth == 0 {
            self.out.push(byte);
            if !byte.is_ascii_alphanumeric() && byte != b'_' {
                self.blank_constexpr();
            }
            self.depth = usize::from(byte == b'{' && self.last == b')');
            self.last = if byte.is_ascii_whitespace() { self.last } else { byte };
            return;
        }
        self.depth = self.depth + usize::from(byte == b'{') - usize::from(byte == b'}');
        if self.depth == 0 {
            let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
            self.out.extend(MARK);
            self.out.extend(self.body.drain(..).flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
            self.out.extend(b"\";}");
        } else if byte == b'\n' {
            self.out.push(byte);
            self.body.push(b' ');
        } else {
            self.body.push(byte);
        }
    }

    /// If the byte just added has ended that word.
    fn blank_constexpr(&mut self) {
        const WORD: &[u8] = b"constexpr";
        let end = self.out.len() - 1;
        if self.out[..end].strip_suffix(WORD).and_then(<[u8]>::last).is_some_and(u8::is_ascii_whitespace) {
            self.out[end - WORD.len()..end].fill(b' ');
        }
    }
}

/// `None` if the text has no intrinsics. Every line keeps its number.
pub fn hide(text: &[u8]) -> Option<Vec<u8>> {
    memmem::find(text, HEADER_END)?;
    let (mut hider, mut is_inside) = (Hider::default(), false);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        is_inside = enters_intrinsics(line).unwrap_or(is_inside);
        match is_inside && !line.trim_ascii_start().starts_with(b"#") {
            true => line.iter().for_each(|&byte| hider.add(byte)),
            false => hider.out.extend(line),
        }
    }
    Some(hider.out)
}

/// `None` if nothing is hidden in the text.
pub fn restore(mut text: &[u8]) -> Option<Vec<u8>> {
    let (finder, mut out) = (memmem::Finder::new(MARK), Vec::new());
    finder.find(text)?;
    while let Some(start) = finder.find(text) {
        out.extend(&text[..start]);
        let rest = &text[start + MARK.len()..];
        // The front end cuts a long string into pieces.
        let (pieces, after) = rest.split_at(memchr::memchr(b';', rest)?);
        let digits: Vec<_> = pieces.iter().filter_map(|&byte| char::from(byte).to_digit(16)).collect();
        out.extend(digits.chunks_exact(2).map(|pair| (pair[0] << 4 | pair[1]) as u8));
        text = &after[1..];
    }
    out.extend(text);
    Some(out)
}

#[test]
fn only_the_bodies_in_clangs_headers_are_hidden() {
    let header = "# 1 \"/lib/clang/22/include/xmmintrin.h\" 3\nenum { A };\nint";
    let own = "# 2 \"my_intrin.h\"\nconstexpr int g() { return 2; }\n";
    let hidden =
        hide(format!("{header} constexpr f(int a)\n{{ if (a) {{\nb(); }} }}\n{own}").as_bytes()).unwrap();
    let hidden = String::from_utf8(hidden).unwrap();
    assert!(hidden.ends_with(&format!("\";}}\n{own}")) && !hidden.contains("b()"), "{hidden}");
    let restored = restore(hidden.replace("body:20", "body:2\" \"0").as_bytes()).unwrap();
    let expected = format!("{header}           f(int a)\n{{\n if (a) {{ b(); }} }}\n{own}");
    assert_eq!(String::from_utf8(restored).unwrap(), expected);
    assert_eq!((hide(b"int f() {}"), restore(own.as_bytes())), (None, None));
}

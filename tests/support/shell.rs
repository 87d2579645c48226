//! Keeps a failure in a test's bash from going unseen. `set -e` alone overlooks several kinds: those that can be
//! caught as they happen are caught by `PRELUDE`, and the others are refused by `unseen_failure`.

/// A subshell that fails adds a line to `$FAILURES`, so `echo $(false)` and `cat <(false)` count.
/// `exits STATUS COMMAND...` succeeds if the command ends with that status.
pub const PRELUDE: &str = r#"set -Eeuo pipefail; shopt -s inherit_errexit
trap '((BASH_SUBSHELL == 0)) || echo "$BASH_COMMAND" >>"$FAILURES"' ERR
exits() { local status=0; "${@:2}" || status=$?; ((status == $1)); }
"#;

/// The script without escaped characters, text in single quotes, and what stands between `[[` and `]]`.
fn syntax_of(script: &str) -> String {
    let (mut syntax, mut rest, mut in_double_quotes) = (String::new(), script.chars(), false);
    while let Some(next) = rest.next() {
        match next {
            '\\' => _ = rest.next(),
            '\'' if !in_double_quotes => {
                let has_escapes = syntax.ends_with('$');
                while let Some(quoted) = rest.next().filter(|&quoted| quoted != '\'') {
                    if quoted == '\\' && has_escapes {
                        rest.next();
                    }
                }
                syntax.push('_');
            }
            '[' if rest.as_str().starts_with("[ ") => {
                rest = rest.as_str().split_once(" ]]").map_or("", |(_, after)| after).chars();
                syntax.push('_');
            }
            _ => {
                in_double_quotes ^= next == '"';
                syntax.push(next);
            }
        }
    }
    syntax
}

/// Why a command of this script could fail while the script succeeds.
pub fn unseen_failure(script: &str) -> Option<&'static str> {
    let syntax = syntax_of(script).replace("||", " || ").replace([';', '(', '"', '\n'], " ; ");
    let words: Vec<_> = syntax.split_whitespace().collect();
    if syntax.contains("&&") {
        return Some("`set -e` overlooks a failure on the left of `&&`: use `;`");
    }
    words.iter().zip([";"].iter().chain(&words)).find_map(|(&word, &before)| match (before, word) {
        (";" | "{" | "do" | "then" | "else" | "||", "!") => {
            Some("`set -e` overlooks a command after `!`: use `exits STATUS COMMAND`")
        }
        ("||", "true" | ":") => Some("`|| true` also hides a crash: use `exits STATUS COMMAND`"),
        (_, "||") if before.ends_with([')', '}']) => Some("`set -e` is off in a group on the left of `||`"),
        ("set", _) if word.starts_with('+') => Some("`set +` turns a check off"),
        _ => None,
    })
}

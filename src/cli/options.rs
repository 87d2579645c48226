//! `typeart options`: the table of options, as help and as docs/options.md has it.

use std::io::{self, Write};
use typeart_options::{Form, Scope, Spec, TABLE};

const GROUPS: &[(&str, &[Scope])] = &[
    ("For the wrappers", &[Scope::Driver]),
    ("When compiling", &[Scope::Heap, Scope::Stack, Scope::Pass]),
    ("When a program runs", &[Scope::Run]),
    ("Everywhere", &[Scope::Everywhere]),
    ("Accepted, with no effect", &[Scope::Needless]),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Print Markdown tables
    #[arg(long)]
    markdown: bool,
}

fn usage(spec: &Spec) -> String {
    match spec.form {
        Form::Switch => spec.name.into(),
        Form::Single(value) | Form::Repeated(value) => format!("{}={value}", spec.name),
    }
}

pub fn run(arguments: &Arguments, out: &mut impl Write) -> io::Result<()> {
    for (title, scopes) in GROUPS {
        let specs = TABLE.iter().filter(|spec| scopes.contains(&spec.scope));
        if arguments.markdown {
            writeln!(out, "## {title}\n\n| Option | Variable | Default | Meaning |\n|---|---|---|---|")?;
            for spec in specs {
                let default =
                    if spec.default.is_empty() { String::new() } else { format!("`{}`", spec.default) };
                writeln!(out, "| `{}` | `{}` | {default} | {} |", usage(spec), spec.variable(), spec.help)?;
            }
        } else {
            writeln!(out, "{title}:")?;
            for spec in specs {
                let default =
                    if spec.default.is_empty() { String::new() } else { format!("={}", spec.default) };
                writeln!(
                    out,
                    "  --typeart-{}  [{}{default}]\n      {}",
                    usage(spec),
                    spec.variable(),
                    spec.help
                )?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

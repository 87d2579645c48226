//! What the wrappers and the `typeart` program write to standard error: `typeart: LEVEL: TEXT`.

use anyhow::Result;
use std::fmt::{Debug, Display};
use std::io::{self, Write};
use std::process::ExitCode;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Registry;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use typeart_layout::finding::Plain;

/// Writes the line with one system call, so that it stays whole in a parallel build.
pub fn say(level: &str, message: impl Display) {
    // A closed standard error must not stop a build.
    let _ = io::stderr().write_all(format!("typeart: {level}: {}\n", Plain(message)).as_bytes());
}

/// A wrapper's exit status. An error is printed.
pub fn exit_status(result: Result<ExitCode>) -> ExitCode {
    result.unwrap_or_else(|error| {
        let is_unknown = matches!(error.downcast_ref(), Some(typeart_options::Error::Unknown { .. }));
        let advice = if is_unknown { " 'typeart options' lists them all." } else { "" };
        say("error", format_args!("{error:#}{advice}"));
        ExitCode::FAILURE
    })
}

/// Prints the message of each `tracing` event as `typeart: log: MESSAGE`.
struct LogLines;

impl<S: Subscriber> Layer<S> for LogLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |_: &Field, message: &dyn Debug| say("log", format_args!("{message:?}")));
    }
}

/// Turns on the log of `TYPEART_LOG`. The jobs of a plan are logged at `INFO`, and helper commands at
/// `DEBUG`.
pub fn start_log(most_detailed: Level) {
    let subscriber = Registry::default().with(LevelFilter::from_level(most_detailed)).with(LogLines);
    tracing::subscriber::set_global_default(subscriber).expect("the log is started once");
}

//! Finds the processes that this one started, however deep. A process group would not do: launchers and test
//! runners give their children groups and sessions of their own.

use rustix::process::{Pid, getpid, set_child_subreaper};
use std::collections::HashMap;
use std::fs;

fn parent(pid: Pid) -> Option<Pid> {
    let stat = fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    // "PID (NAME) STATE PARENT ...", where the name may hold anything.
    let stat = String::from_utf8_lossy(&stat);
    let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?;
    Pid::from_raw(parent.parse().ok()?)
}

fn children_by_parent() -> HashMap<Pid, Vec<Pid>> {
    let names = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut children = HashMap::<_, Vec<_>>::new();
    for pid in names.filter_map(|name| Pid::from_raw(name.to_str()?.parse().ok()?)) {
        if let Some(parent) = parent(pid) {
            children.entry(parent).or_default().push(pid);
        }
    }
    children
}

pub struct Descendants {
    /// The children of the shell that became this process, as with `helper & exec typeart run ...`.
    inherited: Vec<Pid>,
}

impl Descendants {
    /// Orphans become our children, and so stay in sight.
    pub fn from_now_on() -> Self {
        let _ = set_child_subreaper(Some(getpid()));
        Self { inherited: children_by_parent().remove(&getpid()).unwrap_or_default() }
    }

    /// Parents come before their children. One that has ended counts until it is reaped.
    pub fn alive(&self) -> Vec<Pid> {
        let mut children = children_by_parent();
        let mut found = children.remove(&getpid()).unwrap_or_default();
        found.retain(|pid| !self.inherited.contains(pid));
        let mut next = 0;
        while let Some(pid) = found.get(next) {
            found.extend(children.remove(pid).unwrap_or_default());
            next += 1;
        }
        found
    }
}

//! Keeps a rank's failure from cutting the other ranks short.
//!
//! A launcher kills the job when one rank exits with a status other than 0. So a rank that fails only for its reports
//! first waits for the others on its node. They are the launcher's other children, as `/proc` shows them, whether they are
//! instrumented, plain or wrapped in scripts.
//!
//! A process that waits says so by its name. Where several do, the one with the lowest id fails for all and the others
//! exit with 0, since whichever failed first would end the scripts around the rest.
//!
//! Another rank may in turn be waiting for this one to end, which nothing shows. So this one gives up its locks on files
//! first, and stops waiting once the others have long been idle.

use crate::sys::log;
use std::fs;
use std::time::{Duration, Instant};
use typeart_layout::ledger::{hash, mix};

const WAITING: &str = "typeart-waiting";
/// How long the others may all be idle.
const IDLE_LIMIT: Duration = Duration::from_secs(600);
/// Less processor time than this within [`IDLE_LIMIT`] is mere polling. A tick is 10 ms.
const BUSY_TICKS: u64 = 2000;
/// What ranks on other nodes get, since they are out of sight.
const GRACE: Duration = Duration::from_secs(10);

/// What launchers give each rank: its number, then the size of the job and how much of that is on this node. Slurm counts
/// the last two in nodes.
const VARIABLES: [[&str; 3]; 4] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"],
    ["PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"],
    ["PMIX_RANK", "SLURM_STEP_NUM_NODES", ""],
    ["SLURM_PROCID", "SLURM_STEP_NUM_NODES", ""],
];
/// Tells apart the jobs of a launcher that runs several.
const NAMESPACE: &str = "PMIX_NAMESPACE";

#[derive(Debug, PartialEq, Eq)]
struct Process {
    id: u32,
    parent: u32,
    is_waiting: bool,
    is_on_disk: bool,
    /// Its own processor time.
    ticks: u64,
    /// In ticks since the host has booted.
    start: u64,
}

impl Process {
    /// `None` also for one that has ended.
    fn read(id: u32) -> Option<Self> {
        Self::parse(id, &String::from_utf8_lossy(&fs::read(format!("/proc/{id}/stat")).ok()?))
    }

    fn parse(id: u32, stat: &str) -> Option<Self> {
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        // These start with the third field of proc_pid_stat(5).
        let fields: Vec<_> = rest.split(' ').collect();
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
        let (state, parent, ticks, threads) = (fields[0], number(4)?, number(14)? + number(15)?, number(20)?);
        let (is_waiting, is_on_disk) = (name == WAITING, state == "D");
        (!matches!(state, "Z" | "X") || threads > 1).then_some(Self {
            id,
            parent: parent as u32,
            is_waiting,
            is_on_disk,
            ticks,
            start: number(22)?,
        })
    }

    fn all() -> Vec<Self> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Self::read(entry.file_name().to_str()?.parse().ok()?)).collect()
    }

    fn bytes_written(&self) -> Option<u64> {
        let counts = fs::read_to_string(format!("/proc/{}/io", self.id)).ok()?;
        counts.lines().find_map(|line| line.strip_prefix("write_bytes: "))?.parse().ok()
    }
}

/// From the environment with which the process started, which MPI cannot have changed.
fn variable(process: u32, name: &str) -> Option<Vec<u8>> {
    let all = fs::read(format!("/proc/{process}/environ")).ok()?;
    all.split(|&byte| byte == 0)
        .find_map(|it| Some(it.strip_prefix(name.as_bytes())?.strip_prefix(b"=")?.into()))
}

struct Job {
    launcher: u32,
    /// The launcher's child that this process is, or runs under.
    own_rank: u32,
    rank_variable: &'static str,
    namespace: Option<Vec<u8>>,
    spans_nodes: bool,
}

impl Job {
    fn find() -> Option<Self> {
        let own = std::process::id();
        let names = VARIABLES.into_iter().find(|names| variable(own, names[0]).is_some())?;
        // A launcher that another one has started may have a rank's number too.
        let place_of = |process| names.map(|name| variable(process, name));
        let (place, mut top) = (place_of(own), Process::read(own)?);
        while place_of(top.parent) == place {
            top = Process::read(top.parent)?;
        }
        let [_, size, local_size] = place;
        (top.parent != 0).then(|| Self {
            launcher: top.parent,
            own_rank: top.id,
            rank_variable: names[0],
            namespace: variable(own, NAMESPACE),
            spans_nodes: size.is_some_and(|size| size != local_size.unwrap_or(b"1".into())),
        })
    }

    /// The processes of the other ranks on this node, with all that they have started.
    fn others(&self) -> Vec<Process> {
        let mut all = Process::all();
        let is_rank = |it: &mut Process| {
            it.parent == self.launcher && it.id != self.own_rank && !self.is_stranger(it.id)
        };
        let mut others: Vec<_> = all.extract_if(.., is_rank).collect();
        let mut next = 0;
        while let Some(parent) = others.get(next).map(|it| it.id) {
            others.extend(all.extract_if(.., |it| it.parent == parent));
            next += 1;
        }
        others
    }

    /// A launcher also starts programs such as `ssh`. A rank's environment is empty while it exits or calls `exec`.
    fn is_stranger(&self, process: u32) -> bool {
        let has_environment =
            || fs::read(format!("/proc/{process}/environ")).is_ok_and(|all| !all.is_empty());
        let is_rank = || {
            variable(process, self.rank_variable).is_some() && variable(process, NAMESPACE) == self.namespace
        };
        has_environment() && !is_rank() && has_environment()
    }
}

/// What a launcher gives alike to all ranks of a job, on all nodes.
const JOB_VARIABLES: &[&str] = &[
    NAMESPACE,
    "OMPI_MCA_orte_precondition_transports",
    "I_MPI_HYDRA_UUID",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
    "PALS_APID",
    "FLUX_JOB_ID",
];
/// The flags of Hydra's proxy whose values tell its job from others.
const JOB_FLAGS: [&[u8]; 2] = [b"--control-port", b"--pgid"];

/// Hashes of the job, of this host, and of the launcher's process here. Two jobs may share the first, but not all three.
pub fn identity() -> [u64; 3] {
    let own = std::process::id();
    let launcher = Job::find().map_or(own, |job| job.launcher);
    let mut job: Vec<_> = JOB_VARIABLES.iter().filter_map(|name| variable(own, name)).collect();
    let command = fs::read(format!("/proc/{launcher}/cmdline")).unwrap_or_default();
    let words: Vec<_> = command.split(|&byte| byte == 0).collect();
    job.extend(words.windows(2).filter(|pair| JOB_FLAGS.contains(&pair[0])).map(|pair| pair[1].into()));
    let host = hash(&fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default());
    let launcher = mix(mix(host, launcher.into()), Process::read(launcher).map_or(0, |it| it.start));
    [if job.is_empty() { launcher } else { hash(&job.join(&0)) }, host, launcher]
}

fn unlock_files() {
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    for file in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        let all = libc::flock { l_type: libc::F_UNLCK as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
        // SAFETY: both calls only release what the end of the process would.
        unsafe {
            libc::flock(file, libc::LOCK_UN);
            libc::fcntl(file, libc::F_SETLK, &all);
        }
    }
}

/// Returns whether this process is the one to fail.
pub fn wait_for_other_ranks() -> bool {
    unsafe extern "C" {
        fn fcloseall() -> libc::c_int;
    }
    let Some(job) = Job::find() else { return true };
    // SAFETY: this is how `exit` flushes glibc's streams, which stay usable. Another rank may yet get this one killed.
    unsafe { fcloseall() };
    unlock_files();
    // Without the name, the others wait for this process and it waits for them until the limit.
    let _ = fs::write("/proc/self/comm", WAITING);
    let start = Instant::now();
    let (mut last_progress, mut last_ticks, mut last_written) = (start, 0, 0);
    loop {
        let others = job.others();
        if others.iter().any(|it| it.is_waiting && it.id < std::process::id()) {
            return false;
        }
        if others.is_empty() && (!job.spans_nodes || start.elapsed() >= GRACE) {
            return true;
        }
        let ticks: u64 = others.iter().map(|it| it.ticks).sum();
        let written: u64 = others.iter().filter_map(Process::bytes_written).sum();
        if ticks.abs_diff(last_ticks) >= BUSY_TICKS
            || written != last_written
            || others.iter().any(|it| it.is_on_disk)
        {
            (last_progress, last_ticks, last_written) = (Instant::now(), ticks, written);
        }
        if last_progress.elapsed() >= IDLE_LIMIT {
            log::warn(format_args!(
                "this rank has errors and stops waiting for the others, which may now be killed"
            ));
            return true;
        }
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(5), Duration::from_secs(1)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_anything() {
        let stat = |name, state| format!("7 ({name}) {state} 3 7 7 0 -1 0 0 0 0 0 20 5 9 9 20 0 1 0 77");
        let process = Process { id: 7, parent: 3, is_waiting: false, is_on_disk: true, ticks: 25, start: 77 };
        assert_eq!(Process::parse(7, &stat("a) Z (b", "D")), Some(process));
        assert!(Process::parse(7, &stat(WAITING, "S")).unwrap().is_waiting);
        assert_eq!(Process::parse(7, &stat(WAITING, "Z")), None);
    }
}

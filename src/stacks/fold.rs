//! Cuts a stack to what helps. Its innermost frame is the call's own site, which the compiler has described whether or not
//! there is debug information. A call from plain code has no site, and its nearest frame takes that place.

use crate::names;
use crate::symbols::Frame;
use typeart_layout::finding::{Finding, Location, Note, RawCall};

pub struct Callers {
    site: Location,
    /// The user's, nearest first.
    frames: Vec<Location>,
    /// How many of them lie inside an OpenMP region or task. Only one thread of a team has the others.
    in_region: Option<usize>,
}

/// The optimiser copies jumps, so several ways may read the same in the source. If they do not, only the function that was
/// called is certain.
fn left_by_tail_calls(mut ways: Vec<Vec<Vec<Frame>>>) -> Vec<Vec<Frame>> {
    let Some(way) = ways.pop() else { return Vec::new() };
    if ways.iter().all(|other| *other == way) {
        return way;
    }
    let called = way.into_iter().last().and_then(|mut frames| frames.pop());
    Vec::from_iter(called.map(|it| vec![Frame { at: Location { line: 0, column: 0, ..it.at }, ..it }]))
}

/// Which of a function's frames is the site's. There is none if it was inlined and has no debug information.
fn position_of(site: &Location, frames: &[Frame]) -> Option<usize> {
    let file_name = |at: &Location| at.file.rsplit('/').next().map(String::from);
    let has_line = |Frame { at, .. }: &Frame| at.line == site.line && file_name(at) == file_name(site);
    let has_name = |Frame { at, is_named, .. }: &Frame| {
        !is_named
            || names::bare(&at.function) == names::bare(&site.function)
            || (at.is_entry() && site.is_entry())
    };
    frames.iter().position(has_line).or_else(|| frames.iter().position(has_name))
}

impl Callers {
    pub fn none(site: Location) -> Self {
        Self { site, frames: Vec::new(), in_region: None }
    }

    /// `is_below` says that the stack may start some calls below the site, as in a binding or a tool.
    pub fn find<Address: Copy>(
        site: Location,
        calls: &[RawCall<Address>],
        is_below: bool,
        mut frames_at: impl FnMut(Address) -> Vec<Frame>,
    ) -> Self {
        // For each function that has a frame of its own, or had one before a tail call: those inlined into it, and itself.
        let mut functions = Vec::new();
        for RawCall { at, ways } in calls {
            let describe = |jumps: &Vec<Address>| jumps.iter().map(|&jump| frames_at(jump)).collect();
            functions.extend(left_by_tail_calls(ways.iter().map(describe).collect()));
            functions.push(frames_at(*at));
        }
        // The symbol of an external procedure ends in an underscore.
        for Frame { at, .. } in functions.iter_mut().flatten() {
            if if at.file.is_empty() { site.is_fortran() } else { at.is_fortran() } {
                at.function = at.function.strip_suffix('_').unwrap_or(&at.function).into();
            }
        }
        if site == Location::default() {
            let is_binding = |frame: &Frame| frame.is_system && names::is_mpi_binding(&frame.at.function);
            let mut frames = functions.into_iter().flatten().skip_while(is_binding);
            return Self::fold(frames.next().map_or(site, |frame| frame.at), frames);
        }
        // A launch is checked inside its kernel's stub.
        let is_below = is_below || functions.iter().flatten().any(|frame| names::is_kernel_stub(&frame.at));
        let mut searched = functions.iter().take(if is_below { usize::MAX } else { 1 }).enumerate();
        let found = searched.find_map(|(index, frames)| Some((index, position_of(&site, frames)? + 1)));
        let (inner_functions, inner_frames) = found.unwrap_or_default();
        Self::fold(site, functions.into_iter().skip(inner_functions).flatten().skip(inner_frames))
    }

    fn fold(site: Location, outer: impl Iterator<Item = Frame>) -> Self {
        let (mut frames, mut in_region) = (Vec::<Location>::new(), None);
        for Frame { at, is_system, .. } in outer {
            let last = frames.last().unwrap_or(&site);
            if last.is_entry() {
                break;
            }
            if is_system && names::is_openmp_library(&at.function) {
                in_region.get_or_insert(frames.len());
            }
            // The parts of an OpenMP region repeat one place. Without lines, that is the function alone.
            let repeats = at.function == last.function && (at.line == 0 || at.line == last.line);
            if !repeats && !is_system && !names::is_in_library(&at) {
                frames.push(at);
            }
        }
        Self { site, frames, in_region }
    }

    /// Which caller stands for a site in a library.
    fn position_of_user(&self) -> Option<usize> {
        match self.site.file.is_empty() {
            true => self.frames.iter().position(|frame| frame.line != 0),
            false => {
                self.frames.first().filter(|it| it.line != 0 && names::is_in_library(&self.site)).map(|_| 0)
            }
        }
    }

    /// The place that a report gives for the call.
    pub fn place(&self) -> &Location {
        self.position_of_user().map_or(&self.site, |position| &self.frames[position])
    }

    fn called_from(frames: &[Location]) -> impl Iterator<Item = Note> {
        frames.iter().map(|at| Note { location: at.clone(), message: format!("called from {}", at.function) })
    }

    /// For a call that a finding mentions beside its own: a note at its place, and those of its callers.
    pub fn notes(&self, message: String) -> Vec<Note> {
        let outer = &self.frames[self.position_of_user().map_or(0, |position| position + 1)..];
        [Note { location: self.place().clone(), message }]
            .into_iter()
            .chain(Self::called_from(outer))
            .collect()
    }

    /// Gives a finding its first line, its stack and the notes about that. `deed` is what a library does at the site, as
    /// in `calls MPI_Send`.
    pub fn add_to(&self, finding: &mut Finding, deed: &str) {
        let (site, position) = (self.site.clone(), self.position_of_user());
        let mut notes: Vec<_> = Self::called_from(&self.frames[position.map_or(0, |it| it + 1)..]).collect();
        if site.file.is_empty() && !site.function.is_empty() {
            notes.push(Note { location: site.clone(), message: format!("{} {deed}", site.function) });
        } else if position.is_some() {
            notes.push(Note { location: site.clone(), message: format!("the library {deed} here") });
        }
        finding.location = self.place().clone();
        finding.notes.splice(..0, notes);
        let frames = self.frames.iter().take(self.in_region.unwrap_or(usize::MAX));
        finding.stack = [site].into_iter().chain(frames.cloned()).collect();
    }
}

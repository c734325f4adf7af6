//! The problems found, and how they are shown.

use crate::{Result, shell, workspace::Workspace};
use std::{collections::BTreeSet, fmt::Display, path::Path};

/// Every problem found in a workspace, each shown as `place: [rule] what is wrong`.
pub struct Report<'a> {
    /// The workspace that is being checked.
    pub workspace: &'a Workspace,
    /// Each problem's file, line and text, so that they sort as a reader goes through them.
    problems: BTreeSet<(String, Option<usize>, String)>,
}

impl<'a> Report<'a> {
    /// A report with no problem yet.
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, problems: BTreeSet::new() }
    }

    /// Adds a problem with a whole file.
    pub fn add(&mut self, rule: &str, file: &Path, problem: impl Display) {
        self.problems.insert((self.workspace.shown(file), None, format!("[{rule}] {problem}")));
    }

    /// Adds a problem with one line of a file.
    pub fn add_at(&mut self, rule: &str, file: &Path, line: usize, problem: impl Display) {
        let file = self.workspace.shown(file);
        self.problems.insert((file, Some(line), format!("[{rule}] {problem}")));
    }

    /// Prints the problems and fails if there is any, or else says how many crates were checked.
    pub fn finish(self, crates: usize) -> Result {
        for (file, line, problem) in &self.problems {
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            shell::say(format!("{file}{line}: {problem}"));
        }
        match (self.problems.len(), crates) {
            (0, 1) => shell::say("1 crate keeps the rules"),
            (0, _) => shell::say(format!("{crates} crates keep the rules")),
            (1, _) => return Err("1 problem".into()),
            (count, _) => return Err(format!("{count} problems").into()),
        }
        Ok(())
    }
}

//! The `mcp` section of outlay.yaml, and what the command line adds to it.

use crate::Error;
use outlay_core_types::{Name, Setting, SettingError};
use outlay_toolcall::{Mapping, ToolMap};
use std::{collections::BTreeSet, path::PathBuf};

/// How calls become actions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// The agent that calls are made as.
    pub agent: Option<Name>,
    /// Without it, each session is a run of its own.
    pub run: Option<Name>,
    /// What `~` means in a path.
    pub home: Option<PathBuf>,
    server: Option<Name>,
    tools: ToolMap,
}

impl Settings {
    /// Reads the `mcp` section of the settings.
    pub fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&["agent", "tools"])?;
        Ok(Self {
            agent: setting.optional("agent", Setting::name)?,
            tools: ToolMap::read(&setting.section("tools"))?,
            ..Self::default()
        })
    }

    /// Chooses the entries for one server. A missing or misspelt name would make its tools free,
    /// so where entries name servers, it must be one of them.
    pub fn for_server(self, name: Option<&str>) -> Result<Self, Error> {
        let known: BTreeSet<&str> = self.tools.servers().map(Name::as_str).collect();
        if !known.is_empty() && !name.is_some_and(|name| known.contains(name)) {
            let known = Vec::from_iter(known).join(", ");
            return Err(Error::new(format!(
                "give --name, as one of outlay.yaml's servers: {known}"
            )));
        }
        Ok(Self { server: name.map(Name::new), ..self })
    }

    pub(crate) fn mapping(&self, tool: &str) -> Mapping {
        self.tools.find(self.server.as_deref(), tool)
    }
}

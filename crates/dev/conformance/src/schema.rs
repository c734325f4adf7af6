//! The suite's own JSON Schemas.

use crate::{Result, read_json};
use outlay::Json;
use std::path::Path;

pub struct Schema {
    schemas: boon::Schemas,
    index: boon::SchemaIndex,
}

impl Schema {
    /// Reads `schemas/NAME-0.1.json` from a suite's folder.
    pub fn read(suite: &Path, name: &str) -> Result<Self> {
        let file = suite.join(format!("schemas/{name}-{}.json", outlay_aegs::VERSION));
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.enable_format_assertions();
        compiler.add_resource("urn:aegs:schema", plain(&read_json(&file)?)?)?;
        let index = compiler.compile("urn:aegs:schema", &mut schemas)?;
        Ok(Self { schemas, index })
    }

    pub fn check(&self, value: &Json) -> Result<()> {
        let value = plain(value)?;
        self.schemas.validate(&value, self.index).map_err(|error| format!("{error:#}").into())
    }
}

fn plain(value: &Json) -> Result<serde_json::Value> {
    Ok(serde_json::from_str(&value.to_string())?)
}

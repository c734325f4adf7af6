//! Chooses the engines of a governor from a program.

use crate::{BUILT_IN, Filing, Governor, Listed, Part, load};
use alloc::{borrow::Cow, string::String, sync::Arc, vec::Vec};
use outlay_core_types::{Digest, Engine, Json, Name, Semantics, SettingError};

/// Makes an engine of a WebAssembly module, given in base64, and gives the SHA-256 of its bytes.
/// `outlay-wasm` has one.
pub type ModuleLoader = fn(&str) -> Result<(Digest, Arc<dyn Engine>), String>;

/// Chooses which engines decide. Each choice is written into the policy's `engines`, so
/// [`Governor::document`] and the journal say what the governor was.
///
/// ```
/// use outlay_governor::Governor;
///
/// let policy = r#"{"version": 1, "name": "lean"}"#.parse()?;
/// let governor = Governor::builder().only(&["treasury", "policy"]).load(&policy)?;
/// assert_eq!(governor.panel().engines().len(), 2);
/// assert!(governor.disables("risk"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use = "nothing is built until `load`"]
pub struct Builder {
    pub(crate) engines: Vec<Arc<dyn Engine>>,
    pub(crate) modules: Option<ModuleLoader>,
    pub(crate) semantics: Semantics,
    /// An engine's name, and a member to set in its entry.
    choices: Vec<(Name, &'static str, Json)>,
}

impl Default for Builder {
    fn default() -> Self {
        let semantics = Semantics::CURRENT;
        Self { engines: Vec::new(), modules: None, semantics, choices: Vec::new() }
    }
}

impl Builder {
    /// Adds a custom engine, which runs unless the policy disables it. Of several versions under
    /// one name, the highest runs, unless the policy names another.
    pub fn engine(self, engine: impl Engine + 'static) -> Self {
        self.engines(&[Arc::new(engine)])
    }

    /// Adds several custom engines.
    pub fn engines(mut self, engines: &[Arc<dyn Engine>]) -> Self {
        self.engines.extend_from_slice(engines);
        self
    }

    /// Leaves an engine out. The policy may then have none of its settings.
    pub fn without(self, engine: &str) -> Self {
        self.choose(engine, "enabled", false.into())
    }

    /// Leaves out every built-in engine but these.
    pub fn only(self, built_in: &[&str]) -> Self {
        // A name that is misspelt then fails to load, as it would in the policy.
        let kept = built_in.iter().fold(self, |all, name| all.choose(name, "enabled", true.into()));
        BUILT_IN.iter().filter(|name| !built_in.contains(name)).copied().fold(kept, Self::without)
    }

    /// Puts a custom engine in the place of a built-in one, with that one's
    /// [role](outlay_core_types::Role).
    pub fn replace(self, built_in: &str, engine: impl Engine + 'static) -> Self {
        self.choose(engine.name(), "replaces", built_in.into()).engine(engine)
    }

    /// Attributes a decision to this engine whenever it has an opinion. No verdict changes by it.
    pub fn dispositive(self, engine: &str) -> Self {
        self.choose(engine, "dispositive", true.into())
    }

    /// Lets the policy hold WebAssembly modules.
    pub fn modules(self, loader: ModuleLoader) -> Self {
        Self { modules: Some(loader), ..self }
    }

    /// Loads as an earlier version of the semantics did, to derive its decisions again.
    pub fn under(self, semantics: Semantics) -> Self {
        Self { semantics, ..self }
    }

    /// Compiles a policy.
    pub fn load(&self, document: &Json) -> Result<Governor, SettingError> {
        load::governor(self, &self.with_choices(document))
    }

    /// Compiles some `parts` of the policy with this digest, with the `rest` of its document, as
    /// [`Governor::filing`] gave them. The governor decides under that digest, so it must be asked
    /// only about actions whose parts are all there.
    pub fn load_excerpt<'a>(
        &self,
        digest: Digest,
        rest: &Json,
        parts: impl IntoIterator<Item = &'a Part>,
    ) -> Result<Governor, SettingError> {
        let mut document = rest.clone();
        let sections = Filing::sections(parts).map(|(key, section)| (key.into(), section));
        if let Some(members) = document.as_object_mut() {
            members.extend(sections);
        }
        Ok(Governor { digest, ..self.load(&document)? })
    }

    /// Keeps exactly the custom engines with which a policy once decided, each in the version that
    /// did. `document` is as [`Governor::document`] gave it, and `names` as
    /// [`Governor::custom_engines`] did. The error is the first engine that this builder lacks.
    pub fn as_recorded(&self, document: &Json, names: &[Name]) -> Result<Self, Listed> {
        let mut recorded = Listed::all_in(document);
        for name in names {
            if !recorded.iter().any(|listed| listed.name == *name) {
                recorded.push(Listed { version: Some(0), ..Listed::named(name) });
            }
        }
        let mut engines = Vec::new();
        for listed in recorded {
            match (listed.sha256, listed.version) {
                (Some(_), _) if self.modules.is_none() => return Err(listed),
                (None, version @ Some(_)) => {
                    let found = self.find(&listed.name, version);
                    engines.push(found.ok_or(listed)?.clone());
                }
                _ => {}
            }
        }
        Ok(Self { engines, ..self.clone() })
    }

    /// That version of a custom engine, or else the highest.
    pub(crate) fn find(&self, name: &str, version: Option<u32>) -> Option<&Arc<dyn Engine>> {
        (self.engines.iter())
            .filter(|engine| engine.name() == name)
            .filter(|engine| version.is_none_or(|version| engine.version() == version))
            .max_by_key(|engine| engine.version())
    }

    fn choose(mut self, engine: &str, key: &'static str, value: Json) -> Self {
        self.choices.push((Name::new(engine), key, value));
        self
    }

    /// New entries go last, so that errors still point at the right line of the policy's file.
    fn with_choices<'a>(&self, document: &'a Json) -> Cow<'a, Json> {
        let mut document = Cow::Borrowed(document);
        for (name, key, value) in &self.choices {
            let Some(policy) = document.to_mut().as_object_mut() else { break };
            let list = policy.entry("engines".into()).or_default();
            if list.is_null() {
                *list = Json::Array(Vec::new());
            }
            let Json::Array(entries) = list else { break };
            let is_named = |entry: &Json| entry.get("name").and_then(Json::as_str) == Some(name);
            if !entries.iter().any(is_named) {
                entries.push(Json::object([("name", name.into())]));
            }
            let entry = entries.iter_mut().find(|entry| is_named(entry));
            if let Some(members) = entry.and_then(Json::as_object_mut) {
                members.insert((*key).into(), value.clone());
            }
        }
        document
    }
}

impl core::fmt::Debug for Builder {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Builder").field("choices", &self.choices).finish_non_exhaustive()
    }
}

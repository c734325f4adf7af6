//! Reads a policy's `engines`, and finds the engine that each entry names.

use crate::{BUILT_IN, Builder, FIXED_CONTROLS, Governor, Listed};
use alloc::{format, string::String, sync::Arc, vec::Vec};
use outlay_core_types::{Engine, Json, Name, Setting, SettingError, control};

const MAX_ENTRIES: usize = 64;
const KEYS: [&str; 8] =
    ["name", "module", "settings", "version", "sha256", "replaces", "dispositive", "enabled"];

type Read<T> = Result<T, SettingError>;

/// The entries of `engines`, and then the program's engines that it does not mention.
pub(crate) struct Roster<'a>(pub(crate) Vec<Entry<'a>>);

pub(crate) struct Entry<'a> {
    pub(crate) listed: Listed,
    /// Where a fault of this engine is shown.
    pub(crate) place: Setting<'a>,
    /// `None` for a built-in engine, and for one that is not enabled.
    pub(crate) engine: Option<Arc<dyn Engine>>,
    /// Whether the normal form has it. An engine with no version that the policy does not mention
    /// is named by the journal's entry alone, so that it leaves the policy's digest as it was.
    is_stated: bool,
}

impl<'a> Roster<'a> {
    pub(crate) fn read(root: &Setting<'a>, builder: &Builder) -> Read<Self> {
        check_supplied(root, builder)?;
        let items = root.section("engines").items()?;
        if let Some(beyond) = items.get(MAX_ENTRIES) {
            return Err(beyond.error(format!("a policy lists at most {MAX_ENTRIES} engines")));
        }
        let mut roster = Self(Vec::new());
        for item in items {
            let entry = Entry::read(item, builder)?;
            roster.check_free(&entry)?;
            roster.0.push(entry);
        }
        // Those with a version go first, as they will when the normal form is read again.
        let mut others: Vec<_> =
            builder.engines.iter().filter_map(|engine| builder.find(engine.name(), None)).collect();
        others.sort_by_key(|engine| engine.version() == 0);
        for engine in others {
            if roster.named(engine.name()).is_none() {
                roster.0.push(Entry::unmentioned(root, engine)?);
            }
        }
        Ok(roster)
    }

    fn check_free(&self, entry: &Entry<'_>) -> Read<()> {
        let Listed { name, replaces, .. } = &entry.listed;
        let is_taken = |name: &Name| self.named(name).or(self.replacing(name)).is_some();
        match [name].into_iter().chain(replaces).find(|name| is_taken(name)) {
            Some(name) => {
                Err(entry.place.error(format!("two entries are about the engine {name}")))
            }
            None => Ok(()),
        }
    }

    fn named(&self, name: &str) -> Option<&Entry<'a>> {
        self.0.iter().find(|entry| entry.listed.name == name)
    }

    pub(crate) fn replacing(&self, built_in: &str) -> Option<&Entry<'a>> {
        self.0.iter().find(|entry| entry.listed.replaces.as_deref() == Some(built_in))
    }

    /// Whether a built-in engine is neither left out nor replaced.
    pub(crate) fn keeps(&self, built_in: &str) -> bool {
        self.named(built_in).is_none_or(|entry| entry.listed.enabled)
            && self.replacing(built_in).is_none()
    }

    /// The names of the engines that came from the program.
    pub(crate) fn compiled_in(&self) -> Vec<Name> {
        let is_native =
            |entry: &&Entry<'_>| entry.engine.is_some() && entry.listed.sha256.is_none();
        self.0.iter().filter(is_native).map(|entry| entry.listed.name.clone()).collect()
    }

    /// `engines` in normal form. A policy with nothing to say there has no such key.
    pub(crate) fn settings(&self) -> Option<(&'static str, Json)> {
        let entries: Vec<Json> =
            self.0.iter().filter(|entry| entry.is_stated).map(Entry::json).collect();
        (!entries.is_empty()).then_some(("engines", Json::Array(entries)))
    }
}

impl<'a> Entry<'a> {
    fn read(place: Setting<'a>, builder: &Builder) -> Read<Self> {
        place.only_keys(&KEYS)?;
        let version = place.optional("version", read_version)?;
        let enabled = place.optional("enabled", Setting::bool)?.unwrap_or(true);
        let name = place.optional("name", Setting::name)?;
        let (mut listed, engine) = match (place.get("module"), name) {
            (Some(module), name) => load_module(&place, &module, name, version, builder)?,
            (None, None) => return Err(place.error("an engine needs a `name` or a `module`")),
            (None, Some(name)) if FIXED_CONTROLS.contains(&name.as_str()) => {
                let message = format!("{name} is part of every decision, and has no entry here");
                return Err(place.section("name").error(message));
            }
            (None, Some(name)) if BUILT_IN.contains(&name.as_str()) => {
                place.only_keys(&["name", "dispositive", "enabled"])?;
                (Listed::named(&name), None)
            }
            // A program need not have an engine to go on without it.
            (None, Some(name)) if !enabled => (Listed::named(&name), None),
            (None, Some(name)) => {
                place.only_keys(
                    &KEYS.into_iter().filter(|key| *key != "sha256").collect::<Vec<_>>(),
                )?;
                (Listed::named(&name), Some(supplied(&place, &name, version, builder)?))
            }
        };
        if !enabled {
            let listed = Listed { enabled, ..Listed::named(&listed.name) };
            return Ok(Self { listed, place, engine: None, is_stated: true });
        }
        listed.version = engine.as_ref().map(|engine| engine.version());
        listed.replaces = place.optional("replaces", read_built_in)?;
        listed.dispositive = place.optional("dispositive", Setting::bool)?.unwrap_or(false);
        let approves = *listed.replaces.as_ref().unwrap_or(&listed.name) == control::POLICY;
        if listed.dispositive && approves {
            let message = "this engine always has an opinion, so it would hide every other's";
            return Err(place.section("dispositive").error(message));
        }
        let engine = engine.map(|engine| configured(&engine, &place.section("settings")));
        let is_stated = listed != Listed::named(&listed.name);
        Ok(Self { listed, engine: engine.transpose()?, place, is_stated })
    }

    fn unmentioned(root: &Setting<'a>, engine: &Arc<dyn Engine>) -> Read<Self> {
        let (name, version) = (engine.name(), engine.version());
        let engine = configured(engine, &Setting::root_under(&Json::Null, root.semantics()));
        let engine = engine.map_err(|error| {
            let message = format!("list the engine {name} under `engines`, with settings: {error}");
            root.section("engines").error(message)
        })?;
        Ok(Self {
            listed: Listed { version: Some(version), ..Listed::named(name) },
            place: root.clone(),
            engine: Some(engine),
            is_stated: version != 0,
        })
    }

    fn json(&self) -> Json {
        let given = |key| match self.engine {
            Some(_) => (key, self.place.section(key).json().clone()),
            None => (key, Json::Null),
        };
        let members = self.listed.members().into_iter().chain([given("module"), given("settings")]);
        let says_something = |value: &Json| match value {
            Json::Object(members) => !members.is_empty(),
            other => !other.is_null(),
        };
        Json::object(members.filter(|(_, value)| says_something(value)))
    }
}

/// Refuses engines of the program that no policy could tell apart.
fn check_supplied(root: &Setting<'_>, builder: &Builder) -> Read<()> {
    let mut seen = Vec::new();
    for (name, version) in builder.engines.iter().map(|engine| (engine.name(), engine.version())) {
        if name.is_empty() || Governor::is_own_control(name) || seen.contains(&(name, version)) {
            return Err(root.error(name_is_taken(name)));
        }
        seen.push((name, version));
    }
    Ok(())
}

fn name_is_taken(name: &str) -> String {
    format!("a custom engine cannot be named {name:?}: the name is taken")
}

fn supplied(
    place: &Setting<'_>,
    name: &str,
    version: Option<u32>,
    builder: &Builder,
) -> Read<Arc<dyn Engine>> {
    builder.find(name, version).cloned().ok_or_else(|| match (builder.find(name, None), version) {
        (Some(other), Some(version)) => place.section("version").error(format!(
            "this program has version {} of the engine {name}, and not version {version}",
            other.version()
        )),
        _ => {
            let known = builder.engines.iter().map(|engine| engine.name()).chain(BUILT_IN);
            let mut error = place.section("name").unknown("engine", name, known);
            error.message = format!("this program has no engine {name:?}");
            error
        }
    })
}

/// The engine in a module, which must be the one that the rest of the entry describes.
fn load_module(
    place: &Setting<'_>,
    module: &Setting<'_>,
    name: Option<Name>,
    version: Option<u32>,
    builder: &Builder,
) -> Read<(Listed, Option<Arc<dyn Engine>>)> {
    let Some(code) = module.json().get("base64").and_then(Json::as_str) else {
        return Err(module.error(
            "expected {base64: ...}: only a policy that is read from a file can name a module's file",
        ));
    };
    module.only_keys(&["base64"])?;
    let loader = builder.modules.ok_or_else(|| {
        module.error("this program was built without the feature `wasm`, so it runs no module")
    })?;
    let (sha256, engine) = loader(code).map_err(|cause| module.error(cause))?;
    let has_other = |key, found: &dyn core::fmt::Display| {
        Err(place.section(key).error(format!("the module's {key} is {found}")))
    };
    let pinned = place.optional("sha256", Setting::text)?;
    if pinned.is_some_and(|pinned| pinned.to_ascii_lowercase().parse() != Ok(sha256)) {
        has_other("sha256", &sha256)
    } else if name.is_some_and(|name| name != engine.name()) {
        has_other("name", &engine.name())
    } else if version.is_some_and(|version| version != engine.version()) {
        has_other("version", &engine.version())
    } else if Governor::is_own_control(engine.name()) {
        Err(module.error(name_is_taken(engine.name())))
    } else {
        Ok((Listed { sha256: Some(sha256), ..Listed::named(engine.name()) }, Some(engine)))
    }
}

fn configured(engine: &Arc<dyn Engine>, settings: &Setting<'_>) -> Read<Arc<dyn Engine>> {
    match engine.configure(settings)? {
        None => Ok(engine.clone()),
        Some(new) if (new.name(), new.version()) == (engine.name(), engine.version()) => {
            Ok(new.into())
        }
        Some(_) => Err(settings.error("the engine's name or version changes with its settings")),
    }
}

fn read_version(setting: &Setting<'_>) -> Read<u32> {
    setting.integer(0..=u32::MAX.into())?.try_into().map_err(|error| setting.error(error))
}

fn read_built_in(setting: &Setting<'_>) -> Read<Name> {
    let name = setting.text()?;
    let known = BUILT_IN.into_iter().find(|known| known.eq_ignore_ascii_case(&name));
    known.map(Name::fixed).ok_or_else(|| setting.unknown("built-in engine", &name, BUILT_IN))
}

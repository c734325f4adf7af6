//! The `tools` list of outlay.yaml: what a tool costs, touches and risks.

use outlay_core_types::{
    Amount, Channel, Glob, Name, Risk, Setting, SettingError, check_label_name,
};
use std::{collections::BTreeMap, path::PathBuf};

const KEYS: [&str; 18] = [
    "match",
    "server",
    "risk",
    "paths",
    "base",
    "targets",
    "shell",
    "price",
    "price_from",
    "free_on_error",
    "channel",
    "asset",
    "counterparty",
    "counterparty_from",
    "labels",
    "labels_from",
    "quantities",
    "quantities_from",
];

/// What is known about tools, by patterns on their names.
#[derive(Clone, Debug, Default)]
pub struct ToolMap(Vec<Entry>);

#[derive(Clone, Debug)]
struct Entry {
    tools: Vec<Glob>,
    server: Option<Name>,
    mapping: Mapping,
}

/// How one tool's calls become actions. Arguments are named by dotted paths.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Mapping {
    /// How consequential a call is.
    pub risk: Option<Risk>,
    /// Arguments that hold paths on this machine.
    pub paths: Vec<Name>,
    /// Where relative paths start.
    pub base: Option<PathBuf>,
    /// Other arguments that are targets, each with its kind.
    pub targets: Vec<(Name, Name)>,
    /// Whether it runs a command line.
    pub shell: Option<Shell>,
    /// What a call costs.
    pub price: Option<Source<Amount>>,
    /// Whether a call that the tool reports as failed costs nothing.
    pub free_on_error: Option<bool>,
    /// The channel that its price is charged to.
    pub channel: Option<Channel>,
    /// The currency of its price.
    pub asset: Option<Name>,
    /// Who is paid.
    pub counterparty: Option<Source<Name>>,
    /// The labels that a call carries.
    pub labels: BTreeMap<Name, Source<Name>>,
    /// The quantities that a call holds.
    pub quantities: BTreeMap<Name, Source<u64>>,
}

/// Whether a tool runs a command line, and in which argument.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Shell {
    /// It runs none.
    None,
    /// This argument is a line for a POSIX shell.
    Posix(Name),
    /// One that is not read, such as PowerShell: its lines are never approved.
    Other(Name),
}

/// A value from the settings, or the argument that holds it.
#[derive(Clone, Debug)]
pub enum Source<T> {
    /// The same value for every call.
    Fixed(T),
    /// The value of this argument.
    Argument(Name),
}

impl ToolMap {
    /// Reads the mappings of tools from the settings.
    pub fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.list(Entry::read).map(Self)
    }

    /// The servers that entries are limited to.
    pub fn servers(&self) -> impl Iterator<Item = &Name> {
        self.0.iter().filter_map(|entry| entry.server.as_ref())
    }

    /// Every entry that matches applies: targets add up, and otherwise the first to speak decides.
    pub fn find(&self, server: Option<&str>, tool: &str) -> Mapping {
        (self.0.iter())
            .filter(|entry| entry.server.is_none() || entry.server.as_deref() == server)
            .filter(|entry| entry.tools.iter().any(|pattern| pattern.matches(tool)))
            .fold(Mapping::default(), |first, entry| first.or(entry.mapping.clone()))
    }
}

impl Mapping {
    /// This mapping, with what it leaves open taken from `later`.
    #[must_use]
    pub fn or(self, later: Self) -> Self {
        Self {
            risk: self.risk.or(later.risk),
            paths: [self.paths, later.paths].concat(),
            base: self.base.or(later.base),
            targets: [self.targets, later.targets].concat(),
            shell: self.shell.or(later.shell),
            price: self.price.or(later.price),
            free_on_error: self.free_on_error.or(later.free_on_error),
            channel: self.channel.or(later.channel),
            asset: self.asset.or(later.asset),
            counterparty: self.counterparty.or(later.counterparty),
            labels: later.labels.into_iter().chain(self.labels).collect(),
            quantities: later.quantities.into_iter().chain(self.quantities).collect(),
        }
    }
}

impl Entry {
    fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&KEYS)?;
        let paths = setting.optional("paths", |paths| each(paths, Setting::name))?;
        let targets = setting.section("targets").entries()?.into_iter();
        let mapping = Mapping {
            risk: setting.optional("risk", Setting::keyword)?,
            paths: paths.unwrap_or_default(),
            base: setting.optional("base", read_base)?,
            targets: targets
                .map(|(argument, kind)| Ok((Name::new(argument), kind.name()?)))
                .collect::<Result<_, _>>()?,
            shell: setting.optional("shell", read_shell)?,
            price: read_source(setting, "price", Setting::amount)?,
            free_on_error: setting.optional("free_on_error", Setting::bool)?,
            channel: setting.optional("channel", Setting::keyword)?,
            asset: setting.optional("asset", Setting::name)?,
            counterparty: read_source(setting, "counterparty", Setting::name)?,
            labels: read_sources(setting, "labels", Setting::name)?,
            quantities: read_sources(setting, "quantities", Setting::count)?,
        };
        Ok(Self {
            tools: setting.required("match", |tools| each(tools, read_pattern))?,
            server: setting.optional("server", Setting::name)?,
            mapping,
        })
    }
}

fn each<'a, T>(
    setting: &Setting<'a>,
    read: impl Fn(&Setting<'a>) -> Result<T, SettingError>,
) -> Result<Vec<T>, SettingError> {
    match setting.one_or_many().as_slice() {
        [] => Err(setting.error("the list is empty")),
        items => items.iter().map(read).collect(),
    }
}

/// A tool's name is not a path, so a `*` also crosses a `/` in it.
fn read_pattern(setting: &Setting<'_>) -> Result<Glob, SettingError> {
    Ok(Glob::new(&setting.glob()?.as_str().replace('*', "**")))
}

fn read_base(setting: &Setting<'_>) -> Result<PathBuf, SettingError> {
    let base = Some(PathBuf::from(setting.text()?)).filter(|base| base.is_absolute());
    base.ok_or_else(|| setting.error("expected an absolute path"))
}

fn read_shell(setting: &Setting<'_>) -> Result<Shell, SettingError> {
    match setting.json().as_bool() {
        Some(false) => Ok(Shell::None),
        Some(true) => Ok(Shell::Posix("command".into())),
        None => setting.name().map(Shell::Posix),
    }
}

fn read_source<'a, T>(
    setting: &Setting<'a>,
    key: &str,
    read: impl FnOnce(&Setting<'a>) -> Result<T, SettingError>,
) -> Result<Option<Source<T>>, SettingError> {
    match (setting.get(key), setting.get(&format!("{key}_from"))) {
        (Some(_), Some(from)) => Err(from.key_error(format!("give {key} or {key}_from, not both"))),
        (Some(fixed), None) => Ok(Some(Source::Fixed(read(&fixed)?))),
        (None, Some(from)) => Ok(Some(Source::Argument(from.name()?))),
        (None, None) => Ok(None),
    }
}

/// Reads a mapping of fixed values under `key`, and one of arguments under `key_from`.
fn read_sources<'a, T>(
    setting: &Setting<'a>,
    key: &str,
    read: impl Fn(&Setting<'a>) -> Result<T, SettingError>,
) -> Result<BTreeMap<Name, Source<T>>, SettingError> {
    let fixed = setting.section(key).entries()?.into_iter().map(|entry| (entry, true));
    let from =
        setting.section(&format!("{key}_from")).entries()?.into_iter().map(|entry| (entry, false));
    let mut sources = BTreeMap::new();
    for ((name, value), is_fixed) in fixed.chain(from) {
        check_label_name(name).map_err(|error| value.key_error(error))?;
        let source =
            if is_fixed { Source::Fixed(read(&value)?) } else { Source::Argument(value.name()?) };
        if sources.insert(Name::new(name), source).is_some() {
            return Err(value.key_error(format!("give {name} in {key} or in {key}_from, not both")));
        }
    }
    Ok(sources)
}

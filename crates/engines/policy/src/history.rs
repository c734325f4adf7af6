//! A policy's `history`: counters of earlier actions, which rules may name.

use alloc::{format, string::ToString, vec::Vec};
use outlay_core_types::{
    Case, Event, Filter, Json, Key, Meter, Name, Needs, Setting, SettingError, Tally, Window, Zone,
    check_label_name,
};

/// Every decision reads each of them, and its entry records what it read.
const MAX_ENTRIES: usize = 100;

#[derive(Debug)]
pub(crate) struct History {
    entries: Vec<Entry>,
    pub(crate) meters: Vec<Meter>,
    zone: Zone,
}

#[derive(Debug)]
struct Entry {
    name: Name,
    per: Key,
    window: Window,
}

/// What one entry has counted for one action: a tally for each target where it is kept per
/// `resource`, and otherwise one. There is none if the counters did not answer.
pub(crate) type Past = Vec<Tally>;

impl History {
    pub(crate) fn read(root: &Setting<'_>) -> Result<Self, SettingError> {
        let (section, mut entries, mut meters) = (root.section("history"), Vec::new(), Vec::new());
        for (name, entry) in section.entries()? {
            check_label_name(name).map_err(|error| entry.key_error(error))?;
            if entries.len() == MAX_ENTRIES {
                return Err(entry.key_error(format!("a history has at most {MAX_ENTRIES} entries")));
            }
            entry.only_keys(&["match", "per", "window"])?;
            let per = entry.optional("per", Key::read)?.unwrap_or_default();
            let filter = Filter::read(&entry.section("match"))?;
            meters.push(Meter::keyed(Event::Unvoided, None, &per).matching(filter));
            entries.push(Entry {
                name: Name::new(name),
                per,
                window: entry.required("window", read_window)?,
            });
        }
        Ok(Self { entries, meters, zone: Zone::of_policy(root)? })
    }

    pub(crate) fn names(&self) -> Vec<Name> {
        self.entries.iter().map(|entry| entry.name.clone()).collect()
    }

    pub(crate) fn forms(&self) -> Vec<crate::form::Counter> {
        let form = |(entry, meter): (&Entry, &Meter)| crate::form::Counter {
            name: entry.name.clone(),
            key: entry.per.clone(),
            window: entry.window,
            meter: meter.clone(),
        };
        self.entries.iter().zip(&self.meters).map(form).collect()
    }

    /// Asks for the action's buckets, whether or not the action itself fits `match`.
    pub(crate) fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        for (entry, meter) in self.entries.iter().zip(&self.meters) {
            let since = entry.window.start(case.now, &self.zone);
            for bucket in entry.per.buckets_by_target(case).iter().flatten() {
                needs.bucket(meter, bucket, since);
            }
        }
    }

    /// Each entry's past, from the answers to [`History::needs`].
    ///
    /// An ancestor's bucket counts its delegates too, so the fullest of an agent's chain is taken.
    /// That way a step that was handed to a delegate, or taken before delegating, stays in sight.
    #[inline]
    pub(crate) fn pasts(&self, case: &Case<'_>, mut tallies: &[Tally]) -> Vec<Past> {
        let fuller = |one: Tally, other: Tally| Tally {
            count: one.count.max(other.count),
            amount: one.amount.max(other.amount),
        };
        let mut of_group =
            |buckets: Vec<Name>| tallies.split_off(..buckets.len())?.iter().copied().reduce(fuller);
        let past = |entry: &Entry| {
            let groups = entry.per.buckets_by_target(case).into_iter();
            groups.map(&mut of_group).collect::<Option<Past>>().unwrap_or_default()
        };
        self.entries.iter().map(past).collect()
    }

    /// `None` when it is empty, so that a policy without it keeps its digest.
    pub(crate) fn to_json(&self) -> Option<Json> {
        let entries = self.entries.iter().zip(&self.meters).map(|(entry, meter)| {
            let members = [
                ("match", meter.filter().into()),
                ("per", (&entry.per).into()),
                ("window", entry.window.to_string().into()),
            ];
            (entry.name.as_str(), Json::object(members))
        });
        (!self.entries.is_empty()).then(|| Json::object(entries))
    }
}

fn read_window(setting: &Setting<'_>) -> Result<Window, SettingError> {
    match Window::read(setting)? {
        Window::Action => Err(setting
            .error("history is about earlier actions: give a length such as 1h, or `lifetime`")),
        window => Ok(window),
    }
}

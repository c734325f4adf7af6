//! A state directory's keys, and the anchors that `outlay.yaml` names.

use crate::Home;
use outlay_core_types::{Setting, SettingError};
use outlay_evidence::{Anchor, AnchorReport, Keyring, Notary, Publisher};
use outlay_ledger::Error;
use std::time::Duration;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(60);

impl Home {
    /// The keys that sign checkpoints and bundles. They are made if there never were any.
    pub fn keys(&self) -> Result<Keyring, Error> {
        Keyring::open_or_create(&self.state_dir())
    }

    /// The anchors that `outlay.yaml` names.
    pub fn anchors(&self) -> Result<Vec<Anchor>, Error> {
        Ok(self.schedule()?.into_iter().map(|(anchor, _)| anchor).collect())
    }

    /// Publishes to those anchors in the background until the result is dropped, and once more
    /// then. `warn` hears of failures, which stop nothing.
    pub fn publish_regularly(
        &self,
        warn: impl Fn(&Error) + Clone + Send + 'static,
    ) -> Result<Vec<Publisher>, Error> {
        let start = |(anchor, every)| {
            Publisher::start(self.connect()?, self.state_dir(), anchor, every, warn.clone())
        };
        self.schedule()?.into_iter().map(start).collect()
    }

    /// How the journal stands to each of those anchors. It asks them, and a witness that does not
    /// answer takes up to 20 seconds.
    pub fn anchor_states(&self) -> Result<Vec<AnchorReport>, Error> {
        let status = |anchor| Notary::new(&mut self.connect()?, &self.state_dir()).status(anchor);
        self.anchors()?.iter().map(status).collect()
    }

    fn schedule(&self) -> Result<Vec<(Anchor, Duration)>, Error> {
        let settings = self.settings()?;
        let section = settings.root().section("anchors");
        let items = if section.json().is_null() { Vec::new() } else { section.one_or_many() };
        let schedule: Result<_, _> = items.iter().map(|item| self.read_anchor(item)).collect();
        schedule.map_err(|error| crate::home::refused(settings.explain(&error)))
    }

    fn read_anchor(&self, item: &Setting<'_>) -> Result<(Anchor, Duration), SettingError> {
        let place = |to: &Setting<'_>| {
            let anchor = Anchor::parse(&to.text()?, self.dir());
            anchor.and_then(|anchor| self.check_anchor(anchor)).map_err(|error| to.error(error))
        };
        if item.json().as_object().is_none() {
            return Ok((place(item)?, DEFAULT_INTERVAL));
        }
        item.only_keys(&["to", "key", "every"])?;
        let mut anchor = item.required("to", place)?;
        if let Some(key) = item.get("key") {
            let pinned = key.text()?.parse().and_then(|key| anchor.with_witness_key(key));
            anchor = pinned.map_err(|error| key.error(error))?;
        }
        Ok((
            anchor,
            item.optional("every", Setting::duration)?.map_or(DEFAULT_INTERVAL, Into::into),
        ))
    }

    /// Refuses a folder inside this directory, or inside `.outlay/` where that is a link.
    pub fn check_anchor(&self, anchor: Anchor) -> Result<Anchor, Error> {
        anchor.outside(self.dir())?.outside(&self.state_dir())
    }
}

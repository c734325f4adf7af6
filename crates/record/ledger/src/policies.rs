//! Which governor decides: the journal's last policy, brought up to date with the policy file.

use crate::entry::{Body, PolicyChange};
use crate::state::{ActivePolicy, Books, keys};
use crate::{Error, Result};
use outlay_core_types::{Digest, Engine, Json, Semantics};
use outlay_governor::Governor;
use std::sync::Arc;

/// A policy that is kept outside the ledger, such as a file.
pub trait PolicySource: Send {
    /// The policy as it is now. It is asked inside each transaction, so that two processes never
    /// put back each other's older reading. An error stops new decisions.
    fn current(&mut self) -> Result<Arc<Governor>>;
}

/// The custom engines of this process, and the governor that it last loaded.
#[derive(Default)]
pub(crate) struct Policies {
    pub(crate) engines: Vec<Arc<dyn Engine>>,
    pub(crate) source: Option<Box<dyn PolicySource>>,
    pub(crate) projection: Option<crate::Projection>,
    loaded: Option<Arc<Governor>>,
}

impl Policies {
    pub(crate) fn compile(&self, document: &Json) -> Result<Arc<Governor>> {
        self.compile_under(document, Semantics::CURRENT)
    }

    pub(crate) fn compile_under(
        &self,
        document: &Json,
        semantics: Semantics,
    ) -> Result<Arc<Governor>> {
        let governor = Governor::load_under(document, &self.engines, semantics);
        governor.map(Arc::new).map_err(|error| match error.expected.as_slice() {
            [] => Error::invalid(format!("the policy is refused: {error}")),
            words => Error::invalid(format!(
                "the policy is refused: {error}; expected one of {}",
                words.join(", ")
            )),
        })
    }

    /// The governor of the journal's last policy.
    pub(crate) fn in_force(&mut self, books: &mut Books<'_>) -> Result<Arc<Governor>> {
        let active = books.active_policy()?;
        let active =
            active.ok_or_else(|| Error::invalid("the ledger has no policy yet: apply one"))?;
        self.require_engines(&active)?;
        let is_active = |loaded: &&Arc<Governor>| {
            (loaded.digest(), loaded.semantics()) == (active.digest, active.semantics)
        };
        if let Some(loaded) = self.loaded.as_ref().filter(is_active) {
            return Ok(loaded.clone());
        }
        let document = stored_document(books, active.digest)?;
        let governor = self.compile_under(&document, active.semantics)?;
        if governor.digest() != active.digest {
            return Err(Error::damaged("the stored policy does not give its digest"));
        }
        Ok(self.loaded.insert(governor).clone())
    }

    /// The entry that is due before any command, if the policy file or the engines have changed, or
    /// the ledger still decides under an earlier version of the semantics.
    pub(crate) fn due(&mut self, books: &mut Books<'_>) -> Result<Option<Body>> {
        let active = books.active_policy()?;
        active.iter().try_for_each(|active| self.require_engines(active))?;
        if let Some(file) = self.source.as_mut().map(|source| source.current()).transpose()? {
            if active.as_ref().is_none_or(|active| active.source != Some(file.digest())) {
                let source = Some(file.digest());
                return self.change(books, file, source);
            }
            if active.as_ref().is_some_and(|active| active.digest == file.digest()) {
                self.loaded = Some(file);
            }
        }
        let mut governor = self.in_force(books)?;
        if governor.semantics() < Semantics::CURRENT {
            governor = self.compile(governor.document())?;
        }
        self.change(books, governor, active.and_then(|active| active.source))
    }

    /// The entry that puts a governor in force, unless it already is.
    pub(crate) fn change(
        &mut self,
        books: &mut Books<'_>,
        governor: Arc<Governor>,
        source: Option<Digest>,
    ) -> Result<Option<Body>> {
        let (digest, engines) = (governor.digest(), governor.custom_engines());
        self.loaded = Some(governor.clone());
        let unchanged = books.active_policy()?.is_some_and(|active| {
            (active.digest, active.source, &active.engines) == (digest, source, &engines)
                && active.semantics == governor.semantics()
                && active
                    .meters
                    .iter()
                    .map(|(_, meter)| meter.id())
                    .eq(governor.meters().iter().map(|m| m.id()))
        });
        if unchanged {
            return Ok(None);
        }
        let stored = books.get::<u64>(&keys::policy(digest))?.is_some();
        let document = (!stored).then(|| governor.document().clone());
        let meters = governor.meters().to_vec();
        Ok(Some(Body::Policy(PolicyChange {
            digest,
            document,
            engines,
            meters,
            semantics: governor.semantics(),
            source,
        })))
    }

    /// Deciding without an engine that the ledger relies on would loosen it in silence.
    fn require_engines(&self, active: &ActivePolicy) -> Result<()> {
        match active
            .engines
            .iter()
            .find(|name| !self.engines.iter().any(|engine| **name == engine.name()))
        {
            Some(name) => Err(Error::invalid(format!(
                "this ledger decides with the custom engine {name:?}, which this program lacks; `apply` a policy to go on without it"
            ))),
            None => Ok(()),
        }
    }
}

/// The number of the entry that holds a policy.
pub(crate) fn stored_at(books: &mut Books<'_>, digest: Digest) -> Result<u64> {
    books
        .get(&keys::policy(digest))?
        .ok_or_else(|| Error::damaged(format!("the policy {digest} is missing")))
}

pub(crate) fn stored_document(books: &mut Books<'_>, digest: Digest) -> Result<Json> {
    let seq = stored_at(books, digest)?;
    match books.entry(seq)?.body {
        Body::Policy(PolicyChange { document: Some(document), .. }) => Ok(document),
        _ => Err(Error::damaged(format!("entry {seq} holds no policy"))),
    }
}

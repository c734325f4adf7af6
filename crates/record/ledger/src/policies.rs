//! Which governor decides: the journal's last policy, brought up to date with the policy file.

use crate::entry::{Body, PolicyChange};
use crate::excerpts::{self, Excerpts};
use crate::state::{ActivePolicy, Books, keys};
use crate::{Error, Result};
use outlay_core_types::{Digest, Engine, Json, Name, Semantics, SettingError};
use outlay_governor::{Builder, Governor, Listed};
use std::sync::Arc;

/// A policy that is kept outside the ledger, such as a file.
pub trait PolicySource: Send {
    /// The policy as it is now. It is asked inside each transaction, so that two processes never
    /// put back each other's older reading. An error stops new decisions.
    fn current(&mut self) -> Result<Arc<Governor>>;

    /// Asked before the current policy takes the place of another, whose document `in_force` reads.
    /// An error stops new decisions until the source changes again, or its policy is applied.
    fn check_change(&mut self, _in_force: &mut dyn FnMut() -> Result<Json>) -> Result<()> {
        Ok(())
    }

    /// Told when the current policy has passed that check, or needs none.
    fn accepted(&mut self) {}

    /// A note of how the source stood when it gave the current policy, such as its files' times.
    /// With one, a later process need not read a long policy to know that it is unchanged.
    fn note(&self) -> Option<String> {
        None
    }

    /// Whether the source is still just as a note describes it.
    fn is_as_noted(&self, _note: &str) -> bool {
        false
    }
}

/// The custom engines of this process, and the governor that it last loaded.
#[derive(Default)]
pub(crate) struct Policies {
    pub(crate) engines: Vec<Arc<dyn Engine>>,
    pub(crate) source: Option<Box<dyn PolicySource>>,
    pub(crate) projection: Option<crate::Projection>,
    /// Whether a long policy is read in excerpts.
    pub(crate) is_brief: bool,
    /// A changed policy that waits while its new counters are filled, and the next entry to count.
    pub(crate) waiting: Option<(Arc<Governor>, u64)>,
    /// The source's policy, as it was last accepted.
    from_source: Option<Digest>,
    /// The last that was compiled. An `apply` is compiled to prepare for it, and then needed again.
    compiled: std::sync::Weak<Governor>,
    loaded: Option<Loaded>,
}

/// A policy entry, and what came of loading it.
struct Loaded {
    digest: Digest,
    semantics: Semantics,
    engines: Vec<Name>,
    governor: std::result::Result<Arc<Governor>, Unloadable>,
}

/// Why a journalled policy gives no governor.
#[derive(Clone)]
pub(crate) enum Unloadable {
    /// This program lacks one of its engines, in the version that it names.
    Lacks(Listed),
    Refused(Error),
}

impl From<Unloadable> for Error {
    fn from(cause: Unloadable) -> Self {
        match cause {
            Unloadable::Lacks(engine) => Self::invalid(format!(
                "this ledger decides with the custom engine {engine}, which this program lacks: {}",
                way_out(&engine.name)
            )),
            Unloadable::Refused(error) => error,
        }
    }
}

impl Policies {
    /// Loads a policy that is to come into force, with all of this program's engines.
    pub(crate) fn compile(&mut self, document: &Json) -> Result<Arc<Governor>> {
        if let Some(known) = self.compiled.upgrade().filter(|known| known.document() == document) {
            return Ok(known);
        }
        let governor = self.builder().load(document).map(Arc::new).map_err(refusal)?;
        self.compiled = Arc::downgrade(&governor);
        Ok(governor)
    }

    /// Loads a journalled policy with just the engines that its entry names.
    pub(crate) fn compile_as_recorded(
        &self,
        document: &Json,
        engines: &[Name],
        semantics: Semantics,
    ) -> std::result::Result<Arc<Governor>, Unloadable> {
        let builder = self.builder().as_recorded(document, engines).map_err(Unloadable::Lacks)?;
        let governor = builder.under(semantics).load(document);
        governor.map(Arc::new).map_err(|error| Unloadable::Refused(refusal(error)))
    }

    fn builder(&self) -> Builder {
        crate::governor_builder().engines(&self.engines)
    }

    /// The governor of the journal's last policy.
    pub(crate) fn in_force(&mut self, books: &mut Books<'_>) -> Result<Arc<Governor>> {
        match &books.excerpts {
            Some(excerpts) => Ok(excerpts.outline.clone()),
            None => Ok(self.load_active(books)??),
        }
    }

    /// The governor that was last loaded whole.
    pub(crate) fn last(&self) -> Option<&Governor> {
        self.loaded.as_ref()?.governor.as_deref().ok()
    }

    /// The pieces of the policy in force, if this process reads those, and no entry can be due.
    fn excerpts(&self, books: &mut Books<'_>) -> Result<Option<Excerpts>> {
        let active = books
            .active_policy()?
            .filter(|active| self.is_brief && active.semantics == Semantics::CURRENT);
        let Some(active) = active else { return Ok(None) };
        let is_current = |noted: Option<&(Digest, String)>| match (&self.source, noted) {
            (Some(source), Some((digest, note))) => {
                active.source == Some(*digest) && source.is_as_noted(note)
            }
            (source, _) => source.is_none(),
        };
        let builder = |rest: &Json| self.builder().as_recorded(rest, &active.engines).ok();
        let excerpts = Excerpts::open(books, &active, is_current, builder)?;
        Ok(excerpts.filter(|excerpts| !self.has_new_engine(&excerpts.outline)))
    }

    /// Keeps the policy in force in pieces for the next brief process, if this one had to read it whole.
    pub(crate) fn keep_excerpts(&self, books: &mut Books<'_>, governor: &Governor) -> Result<()> {
        if !self.is_brief || books.excerpts.is_some() {
            return Ok(());
        }
        let note = self.source.as_ref().and_then(|source| source.note());
        excerpts::keep(books, governor, self.from_source.zip(note))
    }

    fn has_new_engine(&self, governor: &Governor) -> bool {
        self.engines.iter().any(|engine| !accounts_for(governor, engine.name()))
    }

    /// The outer error is the ledger's, and the inner one this program's.
    pub(crate) fn load_active(
        &mut self,
        books: &mut Books<'_>,
    ) -> Result<std::result::Result<Arc<Governor>, Unloadable>> {
        let active = books.active_policy()?;
        let active =
            active.ok_or_else(|| Error::invalid("the ledger has no policy yet: apply one"))?;
        let ActivePolicy { digest, semantics, ref engines, .. } = *active;
        let is_active = |own: &&Loaded| {
            (own.digest, own.semantics, &own.engines) == (digest, semantics, engines)
        };
        if let Some(loaded) = self.loaded.as_ref().filter(is_active) {
            return Ok(loaded.governor.clone());
        }
        let governor =
            self.compile_as_recorded(&stored_document(books, digest)?, engines, semantics);
        if governor.as_ref().is_ok_and(|governor| governor.digest() != digest) {
            return Err(Error::damaged("the stored policy does not give its digest"));
        }
        let loaded = Loaded { digest, semantics, engines: engines.clone(), governor };
        Ok(self.loaded.insert(loaded).governor.clone())
    }

    /// The entry that is due before any command, if the policy file or the engines have changed, or
    /// the ledger still decides under an earlier version of the semantics.
    pub(crate) fn due(&mut self, books: &mut Books<'_>) -> Result<Option<Body>> {
        self.waiting = None;
        books.excerpts = self.excerpts(books)?.map(Arc::new);
        if books.excerpts.is_some() {
            return Ok(None);
        }
        let active = books.active_policy()?;
        let source = active.as_ref().and_then(|active| active.source);
        match self.source.as_mut().map(|source| accepted_from(&mut **source, books)) {
            // A file that names the facts of a missing engine is not itself at fault.
            Some(Err(error)) => {
                return Err(match self.load_active(books) {
                    Ok(Err(lacks @ Unloadable::Lacks(_))) => lacks.into(),
                    _ => error,
                });
            }
            Some(Ok(file)) => {
                let digest = Some(file.digest());
                self.from_source = digest;
                if digest != source || digest == active.map(|active| active.digest) {
                    check_none_dropped(books, &file)?;
                    match books.backlog(file.meters())? {
                        Some(next) => self.waiting = Some((file, next)),
                        None => return self.change(books, file, digest),
                    }
                }
            }
            None => {}
        }
        let mut governor = self.in_force(books)?;
        if governor.semantics() < Semantics::CURRENT || self.has_new_engine(&governor) {
            governor = self.compile(governor.document())?;
        }
        self.change(books, governor, source)
    }

    /// The entry that puts a governor in force, unless it already is.
    pub(crate) fn change(
        &mut self,
        books: &mut Books<'_>,
        governor: Arc<Governor>,
        source: Option<Digest>,
    ) -> Result<Option<Body>> {
        check_none_dropped(books, &governor)?;
        let (digest, engines) = (governor.digest(), governor.custom_engines());
        self.loaded = Some(Loaded {
            digest,
            semantics: governor.semantics(),
            engines: engines.clone(),
            governor: Ok(governor.clone()),
        });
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
            by: None,
            digest,
            document,
            engines,
            meters,
            semantics: governor.semantics(),
            source,
        })))
    }
}

/// Going on without an engine that the ledger relies on would loosen it in silence.
fn check_none_dropped(books: &mut Books<'_>, next: &Governor) -> Result<()> {
    let Some(active) = books.active_policy()? else { return Ok(()) };
    match active.engines.iter().find(|name| !accounts_for(next, name)) {
        Some(name) => Err(Error::invalid(format!(
            "this ledger decides with the custom engine {name:?}, which this program lacks: {}",
            way_out(name)
        ))),
        None => Ok(()),
    }
}

/// Whether a governor runs an engine, or says that it does not.
fn accounts_for(governor: &Governor, engine: &str) -> bool {
    governor.disables(engine) || governor.panel().engines().any(|own| own.name() == engine)
}

fn way_out(engine: &str) -> String {
    format!(
        "use a program that has it, `apply` a policy with another version of it, \
         or remove it with {{name: {engine:?}, enabled: false}} under the policy's `engines`"
    )
}

fn refusal(error: SettingError) -> Error {
    Error::invalid(match error.expected.as_slice() {
        [] => format!("the policy is refused: {error}"),
        words => format!("the policy is refused: {error}; expected one of {}", words.join(", ")),
    })
}

/// A source's policy, once the source has agreed to any change that it makes.
fn accepted_from(source: &mut dyn PolicySource, books: &mut Books<'_>) -> Result<Arc<Governor>> {
    let file = source.current()?;
    if let Some(active) = books.active_policy()?
        && active.digest != file.digest()
        && active.source != Some(file.digest())
    {
        source.check_change(&mut || stored_document(books, active.digest))?;
    }
    source.accepted();
    Ok(file)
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

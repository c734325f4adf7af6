//! The snapshot of what is to be done, and the scope that it is done in.

use outlay_core_types::{Action, Json, Name, Request, agent::Failure};

/// The argument under which the boundary binds an operation to its adapter and scope.
const BINDING: &str = "boundary";

/// Everything about one effect. Nothing can change it, and adapters act on it alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    request: Request,
    action: Action,
}

/// On whose behalf, and in which line of business, an operation runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    institution: Name,
    domain: Name,
}

/// The application's own knowledge of whom an agent acts for. It is asked at every delivery.
pub trait Resolver: Send + Sync {
    /// Gives the institution and domain that the action takes place in.
    fn resolve(&self, action: &Action) -> Result<Scope, Failure>;
}

impl Scope {
    /// A scope that is the same for every action.
    pub fn new(institution: &str, domain: &str) -> Self {
        Self { institution: Name::new(institution), domain: Name::new(domain) }
    }
}

/// A deployment with one institution needs no more than this.
impl Resolver for Scope {
    fn resolve(&self, _: &Action) -> Result<Scope, Failure> {
        Ok(self.clone())
    }
}

impl<F: Fn(&Action) -> Result<Scope, Failure> + Send + Sync> Resolver for F {
    fn resolve(&self, action: &Action) -> Result<Scope, Failure> {
        self(action)
    }
}

impl Operation {
    /// The action's id.
    pub fn id(&self) -> &str {
        self.request.id.as_deref().unwrap_or_default()
    }

    /// The request that is authorized: the caller's, with the adapter's description and the scope.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The same request as the policy reads it.
    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The kind of adapter that it is bound to.
    pub fn adapter(&self) -> &str {
        self.bound("adapter").as_str().unwrap_or_default()
    }

    /// What the adapter said of its destination.
    pub fn destination(&self) -> &Json {
        self.bound("destination")
    }

    /// The institution that the resolver gave.
    pub fn institution(&self) -> &str {
        self.bound("institution").as_str().unwrap_or_default()
    }

    /// The domain that the resolver gave.
    pub fn domain(&self) -> &str {
        self.bound("domain").as_str().unwrap_or_default()
    }

    pub(crate) fn recorded(request: Request) -> Self {
        Self { action: Action::new(&request), request }
    }

    /// With no id, it takes one from its content, so that delivering it again is a repeat.
    pub(crate) fn bind(
        mut request: Request,
        adapter: &str,
        destination: Json,
        scope: &Scope,
    ) -> Self {
        let binding = Json::object([
            ("adapter", adapter.into()),
            ("destination", destination),
            ("domain", (&scope.domain).into()),
            ("institution", (&scope.institution).into()),
        ]);
        set_arg(&mut request, BINDING, binding);
        request = one_spelling(request);
        if request.id.is_none() {
            request.id =
                Some(format!("op-{:.32}", outlay_ledger::effects::effect_of(&request)).into());
        }
        Self::recorded(request)
    }

    fn bound(&self, key: &str) -> &Json {
        self.action.args.get(BINDING).and_then(|binding| binding.get(key)).unwrap_or(&Json::Null)
    }
}

/// Refuses a caller's own word for what only the resolver may say.
pub(crate) fn check_unbound(request: &Request) -> Result<(), Failure> {
    request.check()?;
    match arg(request, BINDING) {
        Some(_) => {
            Err(format!("args.{BINDING} is filled in by the boundary, not the caller").into())
        }
        None => Ok(()),
    }
}

pub(crate) fn arg<'a>(request: &'a Request, key: &str) -> Option<&'a Json> {
    request.args.as_ref()?.get(key)
}

pub(crate) fn set_arg(request: &mut Request, key: &str, value: Json) {
    let args = request.args.get_or_insert(Json::Object(Default::default()));
    if let Some(args) = args.as_object_mut() {
        args.insert(key.into(), value);
    }
}

/// `50`, `50.0` and 50000000 atomic units are one amount, and a default is the same said or unsaid.
fn one_spelling(mut request: Request) -> Request {
    let action = Action::new(&request);
    if let Some(amount) = action.amount {
        (request.amount, request.amount_atomic) = (Some(amount.to_string()), None);
    }
    (request.agent, request.channel) = (Some(action.agent), Some(action.channel));
    request
}

//! The `server.sign_in` section of `outlay.yaml`, and what it makes of a person's claims.

use crate::Role;
use crate::settings::{time, variable};
use openidconnect::{ClientId, ClientSecret, IssuerUrl, RedirectUrl};
use outlay::types::{Duration, Keyword, Setting, SettingError};
use outlay_client::transport;
use serde_json::Value;
use std::path::{Path, PathBuf};

const KEYS: &[&str] = &[
    "name",
    "issuer",
    "client_id",
    "client_secret_env",
    "scopes",
    "name_claim",
    "groups_claim",
    "roles",
    "session",
    "ca_file",
];
/// The roles that a person can have. Somebody who has several gets the first.
const ROLES: [Role; 3] = [Role::Admin, Role::Reviewer, Role::Auditor];

pub(super) struct Terms {
    /// What the sign-in form calls the provider.
    pub(super) name: String,
    pub(super) issuer: IssuerUrl,
    pub(super) client_id: ClientId,
    pub(super) client_secret: Option<ClientSecret>,
    /// Where people reach the pages. It ends with a slash.
    pub(super) root: String,
    pub(super) callback: RedirectUrl,
    pub(super) scopes: Vec<String>,
    pub(super) session: Duration,
    pub(super) ca_file: Option<PathBuf>,
    name_claim: String,
    groups_claim: String,
    roles: Vec<(Role, Vec<String>)>,
}

impl Terms {
    pub(super) fn read(
        section: &Setting<'_>,
        public_url: Option<&str>,
        dir: &Path,
    ) -> Result<Self, SettingError> {
        section.only_keys(KEYS)?;
        let public_url = public_url.filter(|url| is_protected(url)).ok_or_else(|| {
            section.key_error("sign-in needs `server.public_url`, to which the provider sends people back; it must begin with https://, unless it is on this machine")
        })?;
        let root = format!("{}/", public_url.trim_end_matches('/'));
        let callback = RedirectUrl::new(format!("{root}auth/callback"));
        let issuer = section.required("issuer", issuer)?;
        let text = |key, default: &str| {
            Ok::<_, SettingError>(section.optional(key, Setting::text)?.unwrap_or(default.into()))
        };
        let session = time(section, "session", 8 * 3600)?.as_micros();
        Ok(Self {
            name: text("name", issuer.url().host_str().unwrap_or_default())?,
            client_id: ClientId::new(section.required("client_id", Setting::text)?),
            callback: callback.map_err(|error| section.error(error))?,
            scopes: (section.optional("scopes", texts)?)
                .unwrap_or_else(|| vec!["email".into(), "profile".into()]),
            session: Duration::from_micros(session.try_into().unwrap_or_default()),
            ca_file: section.optional("ca_file", Setting::text)?.map(|path| dir.join(path)),
            name_claim: text("name_claim", "email")?,
            groups_claim: text("groups_claim", "groups")?,
            roles: section.required("roles", roles)?,
            // Last, so that `outlay check` finds the other mistakes where the secret is not set.
            client_secret: section.optional("client_secret_env", variable)?.map(ClientSecret::new),
            issuer,
            root,
        })
    }

    /// Whether these claims have all that [`Terms::person`] reads.
    pub(super) fn is_answered_by(&self, claims: &Value) -> bool {
        [&self.name_claim, &self.groups_claim].iter().all(|name| claim(claims, name).is_some())
    }

    /// The name and the role of the person with these verified claims.
    pub(super) fn person(&self, claims: &Value) -> Result<(String, Role), String> {
        let Self { name_claim, groups_claim, .. } = self;
        let name = (claim(claims, name_claim).and_then(Value::as_str))
            .ok_or_else(|| format!("The provider sent no claim `{name_claim}` to name you by."))?;
        if name_claim == "email" && claims.get("email_verified") == Some(&Value::Bool(false)) {
            return Err(format!("The provider has not verified the address {name}."));
        }
        let groups = match claim(claims, groups_claim) {
            Some(Value::Array(groups)) => groups.as_slice(),
            Some(group) => std::slice::from_ref(group),
            None => {
                return Err(format!(
                    "{name} has no role here, since the provider sent no claim `{groups_claim}`."
                ));
            }
        };
        let is_member = |wanted: &String| groups.iter().any(|group| group == wanted);
        match self.roles.iter().find(|(_, groups)| groups.iter().any(is_member)) {
            Some(&(role, _)) => Ok((name.into(), role)),
            None => Err(format!("{name} is in no group that has a role here.")),
        }
    }
}

/// Whether nobody on the network can read or change what is sent to this URL.
pub(super) fn is_protected(url: &str) -> bool {
    transport::address(url).is_ok_and(|url| {
        url.scheme_str() == Some("https") || url.host().is_some_and(outlay_http::is_loopback)
    })
}

/// The claim with this name, or else the one at this path, such as `realm_access.roles`.
fn claim<'a>(claims: &'a Value, name: &str) -> Option<&'a Value> {
    let nested = || name.split('.').try_fold(claims, |within, key| within.get(key));
    claims.get(name).or_else(nested).filter(|value| !value.is_null())
}

fn issuer(setting: &Setting<'_>) -> Result<IssuerUrl, SettingError> {
    match setting.text()? {
        url if is_protected(&url) => IssuerUrl::new(url).map_err(|error| setting.error(error)),
        _ => {
            Err(setting.error("the issuer must begin with https://, unless it is on this machine"))
        }
    }
}

fn roles(section: &Setting<'_>) -> Result<Vec<(Role, Vec<String>)>, SettingError> {
    section.only_keys(&ROLES.map(Role::as_str))?;
    let mut roles = Vec::new();
    for role in ROLES {
        roles.push((role, section.optional(role.as_str(), texts)?.unwrap_or_default()));
    }
    match roles.iter().all(|(_, groups)| groups.is_empty()) {
        true => Err(section.error("name at least one group, as in `reviewer: [finance]`")),
        false => Ok(roles),
    }
}

fn texts(setting: &Setting<'_>) -> Result<Vec<String>, SettingError> {
    setting.one_or_many().iter().map(Setting::text).collect()
}

//! What is asked of the OpenID Connect provider. Every call blocks, and each error is a sentence
//! for the person who is signing in.

use super::attempt::Attempt;
use super::settings::{Terms, is_protected};
use crate::{Role, lock};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreIdTokenVerifier,
    CoreJsonWebKeySet, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm,
    CoreProviderMetadata,
};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, OAuth2TokenResponse, PkceCodeChallenge, Scope, SyncHttpClient,
    TokenResponse, UserInfoClaims,
};
use outlay::Error;
use outlay::types::{Setting, SettingError};
use outlay_client::transport;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 1 << 20;
const METADATA_KEPT: Duration = Duration::from_secs(300);
const MAX_CAUSE_CHARS: usize = 300;

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type IdToken = openidconnect::IdToken<
    OtherClaims,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

/// The claims that the standard does not name, such as groups.
#[derive(Debug, Serialize, Deserialize)]
struct OtherClaims {
    #[serde(flatten)]
    all: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

/// A company's provider. Nothing is asked of it until somebody signs in, so the server starts
/// and decides while it is away.
pub(crate) struct Provider {
    pub(super) terms: Terms,
    metadata: Mutex<Option<(Instant, CoreProviderMetadata)>>,
}

/// Somebody whom the provider has vouched for.
pub(super) struct Person {
    pub(super) name: String,
    pub(super) role: Role,
    /// The issuer and the subject, which stay the same when a name changes.
    pub(super) identity: String,
}

impl Provider {
    pub(crate) fn read(
        section: &Setting<'_>,
        public_url: Option<&str>,
        dir: &Path,
    ) -> Result<Self, SettingError> {
        let terms = Terms::read(section, public_url, dir)?;
        outlay_http::trusted(terms.ca_file.as_deref()).map_err(|error| section.error(error))?;
        Ok(Self { terms, metadata: Mutex::default() })
    }

    /// Where to send the browser.
    pub(super) fn login_url(&self, attempt: Attempt) -> Result<String, String> {
        let client = self.client(self.metadata()?);
        let scopes = self.terms.scopes.iter().filter(|scope| *scope != "openid");
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let (url, ..) = client
            .authorize_url(flow, move || attempt.state(), move || attempt.nonce())
            .add_scopes(scopes.cloned().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&attempt.verifier()))
            .url();
        match is_protected(url.as_str()) {
            true => Ok(url.into()),
            false => Err("The provider's sign-in page does not use HTTPS.".into()),
        }
    }

    /// Exchanges the code that the browser brought back, and verifies who it stands for.
    pub(super) fn verify(&self, attempt: Attempt, code: String) -> Result<Person, String> {
        const UNTRUSTED: &str = "The provider's answer cannot be trusted";
        const NO_PROFILE: &str = "The provider did not give your profile";
        let Terms { client_id, issuer, .. } = &self.terms;
        let metadata = self.metadata()?;
        let client = self.client(metadata.clone());
        let tokens = (client.exchange_code(AuthorizationCode::new(code)))
            .map_err(because("The provider cannot be used"))?
            .set_pkce_verifier(attempt.verifier())
            .request(self)
            .map_err(because("The provider did not confirm this sign-in"))?;
        let id_token = tokens.id_token().ok_or("The provider sent no ID token.")?;
        let id_token: IdToken = id_token.to_string().parse().map_err(because(UNTRUSTED))?;
        // The keys are never kept, so a new one is good at once and a withdrawn one is not.
        let keys = CoreJsonWebKeySet::fetch(metadata.jwks_uri(), self)
            .map_err(because("The provider's keys cannot be read"))?;
        // A verifier with no secret takes only what one of those keys has signed.
        let verifier =
            CoreIdTokenVerifier::new_public_client(client_id.clone(), issuer.clone(), keys)
                .set_allowed_algs(metadata.id_token_signing_alg_values_supported().clone());
        let verified = id_token.claims(&verifier, &attempt.nonce()).map_err(because(UNTRUSTED))?;
        if verified.authorized_party().is_some_and(|party| party != client_id) {
            return Err(format!("{UNTRUSTED}: it was given to another application."));
        }
        let mut claims = serde_json::to_value(verified).map_err(because(UNTRUSTED))?;
        // Many providers keep the ID token small, and give the rest only when they are asked.
        if !self.terms.is_answered_by(&claims) && metadata.userinfo_endpoint().is_some() {
            let subject = Some(verified.subject().clone());
            let profile: UserInfoClaims<OtherClaims, CoreGenderClaim> = (client
                .user_info(tokens.access_token().clone(), subject))
            .map_err(because(NO_PROFILE))?
            .request(self)
            .map_err(because(NO_PROFILE))?;
            let mut all = serde_json::to_value(profile).map_err(because(NO_PROFILE))?;
            if let (Some(all), Some(signed)) = (all.as_object_mut(), claims.as_object_mut()) {
                all.append(signed);
            }
            claims = all;
        }
        let (name, role) = self.terms.person(&claims)?;
        let identity = format!("{} {}", issuer.as_str(), verified.subject().as_str());
        Ok(Person { name, role, identity })
    }

    fn metadata(&self) -> Result<CoreProviderMetadata, String> {
        let kept = lock(&self.metadata).clone();
        if let Some((_, metadata)) = kept.filter(|(read, _)| read.elapsed() < METADATA_KEPT) {
            return Ok(metadata);
        }
        let metadata = CoreProviderMetadata::discover(&self.terms.issuer, self)
            .map_err(because("The provider cannot be reached, or is not set up as expected"))?;
        *lock(&self.metadata) = Some((Instant::now(), metadata.clone()));
        Ok(metadata)
    }

    fn client(&self, metadata: CoreProviderMetadata) -> Client {
        let Terms { client_id, client_secret, callback, .. } = &self.terms;
        let takes_basic = (metadata.token_endpoint_auth_methods_supported())
            .is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        CoreClient::from_provider_metadata(metadata, client_id.clone(), client_secret.clone())
            .set_redirect_uri(callback.clone())
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
    }
}

impl SyncHttpClient for Provider {
    type Error = Error;

    fn call(&self, request: HttpRequest) -> Result<HttpResponse, Error> {
        if !is_protected(&request.uri().to_string()) {
            return Err(Error::invalid(format!("{} does not use HTTPS", request.uri())));
        }
        let agent = transport::agent(request.uri(), self.terms.ca_file.as_deref())?;
        let request = agent.configure_request(request).timeout_global(Some(TIMEOUT)).build();
        let answer = match request.body().is_empty() {
            true => agent.run(request.map(drop)),
            false => agent.run(request),
        };
        let (head, body) = answer.map_err(Error::unavailable)?.into_parts();
        let body = body.into_with_config().limit(MAX_ANSWER_BYTES).read_to_vec();
        Ok(HttpResponse::from_parts(head, body.map_err(Error::unavailable)?))
    }
}

/// Makes a sentence of what went wrong and of all its causes.
fn because<E: std::error::Error + 'static>(what: &'static str) -> impl Fn(E) -> String {
    move |error| {
        let first: &dyn std::error::Error = &error;
        let causes = std::iter::successors(Some(first), |error| error.source());
        let causes = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
        format!("{what}: {causes:.MAX_CAUSE_CHARS$}.")
    }
}

//! Google's own protocol for Gemini. It takes each field in camelCase or in snake_case.

use super::{
    Api, Demand, Output, Progress, Protocol, Route, Usage, Wire, is_model_path, is_plain_name, part,
};
use crate::{
    QuoteError, Terms,
    body::{count, invalid, word},
    content::Survey,
    features::{Fields, Metered, WEB_SEARCH, items, stated, unpriced},
    members::Members,
    price::Service,
    rates::Tokens,
};
use outlay_core_types::Json;

const VERSIONS: [&str; 3] = ["/v1beta", "/v1alpha", "/v1"];
/// The path of the cap, by the spellings of its two keys.
const CAP_PATHS: [&str; 4] = [
    "generationConfig.maxOutputTokens",
    "generationConfig.max_output_tokens",
    "generation_config.maxOutputTokens",
    "generation_config.max_output_tokens",
];

const FIELDS: Fields = Fields {
    free: "model contents tools store labels toolConfig tool_config safetySettings safety_settings \
        systemInstruction system_instruction generationConfig generation_config cachedContent \
        cached_content serviceTier service_tier",
    costly: "",
};

pub(super) struct Gemini;

impl Wire for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn served(&self) -> &'static str {
        "/v1beta/models/MODEL:generateContent and :streamGenerateContent?alt=sse"
    }

    fn route(&self, method: &str, path: &str, query: &str) -> Option<Route> {
        let rest = VERSIONS.iter().find_map(|it| path.strip_prefix(it)?.strip_prefix("/models"))?;
        let route = Route::free(path, query);
        if method == "GET" {
            return (is_model_path(rest) && !rest.contains(':')).then_some(route);
        }
        let (model, verb) = rest.strip_prefix('/')?.rsplit_once(':')?;
        match (method, verb, query) {
            _ if !is_plain_name(model) => None,
            ("POST", "generateContent", "") | ("POST", "streamGenerateContent", "alt=sse") => {
                Some(route.billed_as(Protocol::GEMINI, "gemini.generate", Some(model)))
            }
            ("POST", "countTokens", "") => Some(route),
            _ => None,
        }
    }

    fn needless_suffixes(&self) -> &'static [&'static str] {
        &VERSIONS
    }

    fn key_header(&self, secret: &str) -> (&'static str, String) {
        ("x-goog-api-key", secret.into())
    }

    fn error(&self, status: u16, code: &str, message: &str) -> Json {
        let kind = match status {
            401 => "UNAUTHENTICATED",
            402 => "FAILED_PRECONDITION",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            429 => "RESOURCE_EXHAUSTED",
            504 => "DEADLINE_EXCEEDED",
            500.. => "UNAVAILABLE",
            _ => "INVALID_ARGUMENT",
        };
        let members = [("status", kind), ("reason", code), ("message", message)];
        let members = members.map(|(key, text)| (key, text.into())).into_iter();
        Json::object([("error", Json::object(members.chain([("code", u64::from(status).into())])))])
    }

    fn error_event_line(&self) -> &'static str {
        ""
    }

    fn demand(&self, api: &Api, body: &Json, terms: &Terms) -> Result<Demand, QuoteError> {
        FIELDS.check(body, terms)?;
        let mut survey = self.survey(items(body, "contents"))?;
        survey.add_framing(!items(body, "tools").is_empty());
        field(body, "systemInstruction")?.map_or(Ok(()), |it| survey_content(it, &mut survey))?;
        if field(body, "cachedContent")?.is_some() {
            survey.unseen.get_or_insert_with(|| "cachedContent".into());
        }
        let tools = items(body, "tools").iter().filter_map(Json::as_object).flatten();
        for (tool, _) in tools.filter(|(_, settings)| !settings.is_null()) {
            match tool.replace('_', "").to_ascii_lowercase().as_str() {
                "functiondeclarations" => {}
                "googlesearch" | "googlesearchretrieval" => {
                    let uses = bills_by_the_prompt(api).then_some(1);
                    survey.metered.push(Metered::new(WEB_SEARCH, uses));
                }
                _ => return Err(unpriced(&format!("the provider's tool {tool:?}"))),
            }
        }
        let tier = word(body, &key_in(body, "serviceTier")?)?.map(|it| it.to_ascii_lowercase());
        Ok(Demand {
            survey,
            service: Service { tier, ..Service::default() },
            output: Some(output(body)?),
            conversation: "contents",
            usage_option: None,
        })
    }

    fn survey(&self, contents: &[Json]) -> Result<Survey, QuoteError> {
        let mut survey = Survey::default();
        contents.iter().try_for_each(|content| survey_content(content, &mut survey))?;
        Ok(survey)
    }

    fn counting(&self, api: &Api, mut body: Members<'_>) -> Option<(String, String)> {
        let model = Json::from(format!("models/{}", api.model.as_ref()?)).to_string();
        body.set("model", model);
        let target = format!("{}:countTokens", api.target.rsplit_once(':')?.0);
        Some((target, format!(r#"{{"generateContentRequest":{body}}}"#)))
    }

    fn count_member(&self) -> &'static str {
        "totalTokens"
    }

    fn read_answer(&self, api: &Api, answer: &Members<'_>, progress: &mut Progress) {
        progress.note_names(answer, "responseId", "modelVersion");
        progress.failed |= answer.get("error").is_some();
        if let Some(report) = answer.json("usageMetadata") {
            progress.usage = read_usage(&report);
        }
        let candidates = answer.json("candidates").unwrap_or_default();
        let candidates = candidates.as_array().unwrap_or_default();
        progress.has_output |= candidates.iter().any(|it| stated(it, "content").is_some());
        // There is no last event: an answer is whole once it says why it stopped.
        progress.is_final = match candidates {
            [] => progress.is_final || answer.get("promptFeedback").is_some(),
            _ => candidates.iter().all(|it| stated(it, "finishReason").is_some()),
        };
        let grounded = candidates.iter().filter_map(|it| it.get("groundingMetadata"));
        let queries = grounded.map(|it| items(it, "webSearchQueries").len() as u64).sum::<u64>();
        progress
            .note_uses(WEB_SEARCH, if bills_by_the_prompt(api) { queries.min(1) } else { queries });
    }

    fn read_event(&self, api: &Api, event: &Members<'_>, progress: &mut Progress) {
        self.read_answer(api, event, progress);
    }
}

/// Before Gemini 3, a prompt that searches has one fee however many queries it makes.
fn bills_by_the_prompt(api: &Api) -> bool {
    api.model.as_deref().is_some_and(|it| it.starts_with("gemini-1") || it.starts_with("gemini-2"))
}

fn output(body: &Json) -> Result<Output, QuoteError> {
    let outer = key_in(body, "generationConfig")?;
    let config = body.get(&outer).unwrap_or(&Json::Null);
    let is_text = |kind: &Json| kind.as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("text"));
    if !items(config, &key_in(config, "responseModalities")?).iter().all(is_text) {
        return Err(unpriced("output other than text"));
    }
    let inner = key_in(config, "maxOutputTokens")?;
    let cap = count(config, &inner, 1)?;
    let path = CAP_PATHS.into_iter().filter(|path| path.split_once('.') == Some((&outer, &inner)));
    let (stated, added) = path.partition(|_| cap.is_some());
    let choices = count(config, &key_in(config, "candidateCount")?, 1)?.unwrap_or(1);
    Ok(Output { cap, stated, added, usual_limit: 65_536, choices, ..Output::default() })
}

fn survey_content(content: &Json, survey: &mut Survey) -> Result<(), QuoteError> {
    for part in items(content, "parts") {
        // A function's answer may bring media of its own.
        field(part, "functionResponse")?.map_or(Ok(()), |it| survey_content(it, survey))?;
        for media in [field(part, "inlineData")?, field(part, "fileData")?].into_iter().flatten() {
            let kind = word(media, &key_in(media, "mimeType")?)?.unwrap_or_default();
            match kind.to_ascii_lowercase().split_once('/') {
                Some(("image", _)) => survey.add_image(media.get("data").and_then(Json::as_str)),
                Some(("text" | "application", _)) => _ = survey.unseen.get_or_insert(kind),
                _ => return Err(unpriced(&format!("media of type {kind:?}"))),
            }
        }
    }
    Ok(())
}

fn field<'a>(object: &'a Json, camel_case: &str) -> Result<Option<&'a Json>, QuoteError> {
    Ok(stated(object, &key_in(object, camel_case)?))
}

/// The spelling under which an object has a field, or else the usual one.
fn key_in(object: &Json, camel_case: &str) -> Result<String, QuoteError> {
    let spell = |c: char| match c.is_ascii_uppercase() {
        true => format!("_{}", c.to_ascii_lowercase()),
        false => c.into(),
    };
    let snake_case: String = camel_case.chars().map(spell).collect();
    match (object.get(camel_case), object.get(&snake_case)) {
        (Some(_), Some(_)) => Err(invalid(&format!("give {camel_case} or {snake_case}, not both"))),
        (None, Some(_)) => Ok(snake_case),
        _ => Ok(camel_case.into()),
    }
}

/// Cached tokens are part of the prompt's count, and thoughts are apart from the candidates'.
fn read_usage(report: &Json) -> Option<Usage> {
    let cached_input = part(report, "cachedContentTokenCount")?;
    let fresh = part(report, "promptTokenCount")?.checked_sub(cached_input)?;
    let tokens = Tokens {
        input: fresh.saturating_add(part(report, "toolUsePromptTokenCount")?),
        cached_input,
        output: part(report, "candidatesTokenCount")?,
        reasoning: part(report, "thoughtsTokenCount")?,
        ..Tokens::default()
    };
    let has = |list, modalities: &[&str]| {
        let mut found = items(report, list).iter().filter_map(|it| it.get("modality")?.as_str());
        found.any(|modality| modalities.contains(&modality))
    };
    let has_other_fees = has("promptTokensDetails", &["AUDIO", "VIDEO"])
        || has("candidatesTokensDetails", &["AUDIO", "VIDEO", "IMAGE"]);
    Some(Usage { tokens, has_other_fees, ..Usage::default() })
}

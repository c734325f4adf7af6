//! The four states, control names, disclosure and profiles.

use crate::{Found, Result, needed, number, text, words};
use outlay::Json;
use outlay_aegs::{Audience, CONTROLS, FieldState, Profile, Requirement};

pub(crate) fn classify_state(input: &Json) -> Result<Found> {
    let state = FieldState::at(needed(input, "record")?, text(input, "field")?);
    Ok(vec![("state", state.name().into())])
}

pub(crate) fn classify_control(input: &Json) -> Result<Found> {
    let is_defined = outlay_aegs::is_defined_control(text(input, "control")?);
    Ok(vec![("kind", if is_defined { "defined" } else { "extension" }.into())])
}

pub(crate) fn disclose(input: &Json) -> Result<Found> {
    let audience: Audience = text(input, "audience")?.parse()?;
    let shown = audience.disclose_identity(needed(input, "identity")?);
    let fields = shown.as_object().ok_or("an identity is a mapping")?.keys();
    Ok(vec![("fields", Json::array(fields.cloned()))])
}

pub(crate) fn evaluate_profile(input: &Json) -> Result<Found> {
    let named = |one, many| text(input, one).ok().into_iter().chain(words(input, many));
    let profiles: Vec<Profile> =
        named("profile", "profiles").map(|name| Ok(name.parse()?)).collect::<Result<_>>()?;
    let mut controls: Vec<&str> = named("control", "controls").collect();
    if controls.is_empty() {
        controls = CONTROLS.into();
    }
    let has_path = |control| outlay_aegs::record_path(control).is_some();
    let levels = profiles.iter().flat_map(|it| controls.iter().map(|name| it.requirement(name)));
    let strongest = levels.max().ok_or("no profile is named")?;
    let mut found: Found = vec![
        ("allOptional", (strongest == Requirement::Optional).into()),
        ("everyRequiredNamesAPath", profiles.iter().all(|it| it.required().all(has_path)).into()),
    ];
    let [profile] = profiles.as_slice() else { return Ok(found) };
    found.extend([
        ("requiredCount", number(profile.required().count())),
        ("listedCount", number(CONTROLS.len())),
        ("enforces", profile.required().next().is_some().into()),
    ]);
    found.extend((controls.len() == 1).then(|| ("requirement", strongest.name().into())));
    if let Ok(base) = text(input, "extendsProfile") {
        let base: Profile = base.parse()?;
        let change = |control: &str| profile.requirement(control).cmp(&base.requirement(control));
        found.extend([
            ("onlyTightens", CONTROLS.iter().all(|name| change(name).is_ge()).into()),
            ("tightened", Json::array(CONTROLS.into_iter().filter(|name| change(name).is_gt()))),
        ]);
    }
    Ok(found)
}

//! Characters that take no room, and come along unseen when a name is copied.

/// Whether a character has Unicode's property `Default_Ignorable_Code_Point`, as of Unicode 17.
///
/// Decisions depend on this table, so it is written out: upgrading a library must not change an
/// old answer. Whatever shows somebody else's text spells these characters out.
#[inline]
pub fn is_invisible(character: char) -> bool {
    !character.is_ascii()
        && matches!(character,
            '\u{ad}'
            | '\u{34f}'
            | '\u{61c}'
            | '\u{115f}'..='\u{1160}'
            | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}'
            | '\u{ffa0}'
            | '\u{fff0}'..='\u{fff8}'
            | '\u{1bca0}'..='\u{1bca3}'
            | '\u{1d173}'..='\u{1d17a}'
            | '\u{e0000}'..='\u{e0fff}')
}

/// Whether a character must be spelt out where text is shown: it is invisible, or it could steer
/// a terminal or begin a new line.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || is_invisible(character)
        || matches!(character, '\u{2028}' | '\u{2029}')
}

/// The few that version 1 of the semantics knows.
pub(crate) fn in_version_1(character: char) -> bool {
    matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// A text as it looks.
pub(crate) fn without_invisible(text: &str) -> alloc::string::String {
    let with_previous = [' '].into_iter().chain(text.chars()).zip(text.chars());
    let is_seen = |&(before, c): &(char, char)| !is_invisible(c) || selects_style(before, c);
    with_previous.filter(is_seen).map(|(_, c)| c).collect()
}

/// Whether a character only chooses how the one before it is drawn, as in the emoji `❤️`.
fn selects_style(before: char, character: char) -> bool {
    !before.is_ascii() && !is_invisible(before) && matches!(character, '\u{fe0e}' | '\u{fe0f}')
}

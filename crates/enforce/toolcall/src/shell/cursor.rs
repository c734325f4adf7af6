//! A position in shell text. The shell drops a backslash and line break even inside an operator.

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self(text)
    }

    pub(super) fn peek(&mut self) -> Option<char> {
        self.0 = self.0.trim_start_matches("\\\n");
        self.0.chars().next()
    }

    pub(super) fn next(&mut self) -> Option<char> {
        self.peek()?;
        self.next_verbatim()
    }

    /// The next character, where a backslash joins no lines.
    pub(super) fn next_verbatim(&mut self) -> Option<char> {
        let mut chars = self.0.chars();
        let next = chars.next();
        self.0 = chars.as_str();
        next
    }

    pub(super) fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        self.peek().filter(|&c| wanted(c)).and_then(|_| self.next())
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.next_if(&wanted)).collect()
    }

    /// Steps over `text` if it comes next.
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let mut ahead = *self;
        let found = text.chars().all(|c| ahead.next() == Some(c));
        if found {
            *self = ahead;
        }
        found
    }

    pub(super) fn sees(mut self, text: &str) -> bool {
        self.eat(text)
    }

    /// Everything before `end`, which stays unread.
    pub(super) fn verbatim_until(&mut self, end: char) -> &'a str {
        let split = self.0.find(end).and_then(|at| self.0.split_at_checked(at));
        let (before, after) = split.unwrap_or((self.0, ""));
        self.0 = after;
        before
    }

    /// The text between an earlier position and this one.
    pub(super) fn since(self, earlier: Self) -> &'a str {
        earlier.0.get(..earlier.0.len().saturating_sub(self.0.len())).unwrap_or("")
    }
}

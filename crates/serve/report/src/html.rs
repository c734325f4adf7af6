//! Puts a page together: one file, whose own style and script are all that its policy admits.

use base64::{Engine, engine::general_purpose::STANDARD};
use outlay::types::Digest;

pub(crate) const START: &str = "<!doctype html>\n<!-- outlay -->\n";
const STYLE: &str = include_str!("../assets/style.css");
const ICON: &str = include_str!("../assets/icon.svg");
const SHARED: &str = concat!(
    "'use strict';\n",
    include_str!("../assets/text.js"),
    include_str!("../assets/chart.js"),
    include_str!("../assets/action.js"),
    include_str!("../assets/budgets.js"),
    include_str!("../assets/spend.js"),
    include_str!("../assets/decisions.js"),
    include_str!("../assets/dashboard.js"),
);
const SERVED: &str = concat!(
    include_str!("../assets/review.js"),
    include_str!("../assets/inbox.js"),
    include_str!("../assets/served.js")
);
const REPORT: &str = include_str!("../assets/report.js");

/// A whole HTML document.
#[derive(Clone, Debug)]
pub struct Page {
    /// The whole document.
    pub html: String,
    /// Its content security policy, which the document also states itself.
    pub policy: String,
}

impl Page {
    /// The sign-in, the inbox and the dashboard. It holds no data: it asks its server, with a token.
    pub fn served() -> Self {
        Self::new(
            "outlay",
            SERVED,
            "'self'",
            "<noscript><p>These pages need JavaScript.</p></noscript>",
        )
    }

    /// `table` is what a viewer that runs no script shows.
    pub(crate) fn report(title: &str, json: &str, heads: &str, table: &[[String; 10]]) -> Self {
        let heads: String = heads.split(',').map(|head| format!("<th>{head}</th>")).collect();
        let cells = |row: &[String; 10]| {
            row.iter().map(|cell| format!("<td>{}</td>", escape(cell))).collect::<String>()
        };
        let rows: String = table.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect();
        // In JSON these can stand only inside a string, where the escape means the same.
        let json = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        let body = format!(
            "<noscript><main><h1>{}</h1><p>Open this file in a browser to see its charts and decisions.</p>\n\
             <table><tr>{heads}</tr>\n{rows}</table></main></noscript>\n\
             <script type=\"application/json\" id=\"data\">{json}</script>",
            escape(title)
        );
        Self::new(title, REPORT, "'none'", &body)
    }

    fn new(title: &str, own_script: &str, connect: &str, body: &str) -> Self {
        // A browser drops carriage returns before it hashes, and a checkout may have added them.
        let (style, script) =
            (STYLE.replace('\r', ""), [SHARED, own_script].concat().replace('\r', ""));
        let hash = |text: &str| STANDARD.encode(Digest::untagged(&[text.as_bytes()]).as_bytes());
        let policy = format!(
            "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; \
             connect-src {connect}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
            hash(&script),
            hash(&style),
        );
        let html = format!(
            "{START}<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{policy}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{}</title>\n<link rel=\"icon\" href=\"data:image/svg+xml;base64,{}\">\n\
             <style>{style}</style>\n</head>\n<body>\n{body}\n<script>{script}</script>\n</body>\n</html>\n",
            escape(title),
            STANDARD.encode(ICON),
        );
        Self { html, policy }
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

//! The page's frame. Its script fetches each screen into it.

use maud::{DOCTYPE, Markup, html};

/// Whether the page's script fetches a screen again every moment.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Updates {
    Live,
    /// It costs too much for that, or shows nothing that changes.
    OnRequest,
}

/// Each screen's name in addresses, its title, its updates, and the path of its icon.
const SCREENS: [(&str, &str, Updates, &str); 9] = [
    (
        "activity",
        "Activity",
        Updates::Live,
        "M2 12h4l3-8 6 16 3-8h4",
    ),
    (
        "reviews",
        "Reviews",
        Updates::Live,
        "M4 13l2-8h12l2 8v6H4zM4 13h5l1 2h4l1-2h5",
    ),
    (
        "audit",
        "Audit log",
        Updates::Live,
        "M8 6h12M8 12h12M8 18h12M4 6h.01M4 12h.01M4 18h.01",
    ),
    (
        "checkpoints",
        "Checkpoints",
        Updates::OnRequest,
        "M4 12a8 8 0 103-6.200L4 9M4 4v5h5M12 8v4l3 2",
    ),
    (
        "policy",
        "Policy",
        Updates::Live,
        "M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6z",
    ),
    (
        "playground",
        "Playground",
        Updates::OnRequest,
        "M5 7l5 5-5 5M13 17h6",
    ),
    (
        "detectors",
        "Detectors",
        Updates::OnRequest,
        "M11 4a7 7 0 100 14 7 7 0 000-14zM16 16l5 5",
    ),
    (
        "scopes",
        "Scopes and sandbox",
        Updates::OnRequest,
        "M12 3l8 4.500v9L12 21l-8-4.500v-9zM4 7.500l8 4.500 8-4.500M12 12v9",
    ),
    (
        "ops",
        "Ops",
        Updates::Live,
        "M4 7h9M17 7h3M4 17h3M11 17h9M15 5v4M9 15v4",
    ),
];

const KEYS: [(&str, &str); 6] = [
    ("j / k", "Next or previous review"),
    ("a", "Approve it"),
    ("r", "Reject it"),
    ("Esc", "Leave its reason, or close an open record"),
    ("1 to 9", "Go to a screen"),
    ("?", "This list"),
];

pub(crate) fn page() -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Interlock" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/console.css";
                script type="module" src="/assets/console.js" {}
            }
            body {
                aside.sidebar {
                    a.brand href="#/activity" { img src="/assets/icon.svg" alt="" width="26" height="26"; "Interlock" }
                    nav aria-label="Screens" {
                        @for (name, title, updates, shape) in SCREENS {
                            a href={ "#/" (name) } data-screen=(name) data-live[updates == Updates::Live] {
                                svg viewBox="0 0 24 24" aria-hidden="true" { path d=(shape) {} }
                                span { (title) }
                                @if name == "reviews" { span #waiting .count hidden {} }
                            }
                        }
                    }
                    div.tools {
                        button #lock type="button" { "Unlock writes" }
                        button #alerts .quiet type="button" aria-pressed="false" title="A notification for each call that is held" { "Alerts" }
                        button #theme .quiet type="button" title="Switch between light and dark" { "Theme" }
                    }
                }
                div.content {
                    p #offline .notice.bad role="alert" hidden { "The console is not answering. What you see may be out of date." }
                    main #main tabindex="-1" { noscript { "The console needs JavaScript." } }
                }
                div #toast role="status" {}
                dialog #unlock {
                    form #unlock-form {
                        h2 { "Unlock this tab" }
                        p.dim { "Paste the link or the code that the console printed in its terminal. Your agent cannot see it there." }
                        label { "Link or code" input name="code" autocomplete="off" spellcheck="false" required; }
                        p #unlock-error .error role="alert" {}
                        div.row.end { button.quiet type="button" data-close { "Cancel" } button.primary { "Unlock" } }
                    }
                }
                dialog #keys {
                    h2 { "Keys" }
                    dl.facts { @for (key, what) in KEYS { dt { kbd { (key) } } dd { (what) } } }
                    div.row.end { button type="button" data-close { "Close" } }
                }
            }
        }
    }
}

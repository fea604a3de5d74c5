//! Says in the user's words why memprof could not be added, as messages that cargo shows.

use serde::Deserialize;
use serde_json::json;

use crate::{cargo, say};

const BY_HAND: &str = "\
Add it by hand, with `cargo add memprof` and these two lines in the place of any other allocator:

    #[global_allocator]
    static ALLOC: memprof::Allocator = memprof::Allocator::system();

To keep that allocator, write `memprof::Allocator<Theirs> = memprof::Allocator::new(Theirs)`.
Then run the program with plain cargo.";

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    message: String,
    rendered: Option<String>,
}

/// The compiler's first error in one line, and all of them in full.
pub struct Failure {
    pub headline: String,
    pub details: String,
}

impl Failure {
    pub fn of_compiler(stderr: &[u8]) -> Self {
        let errors = cargo::messages::<Diagnostic>(stderr).filter(|it| it.level == "error");
        let errors: Vec<_> = errors.collect();
        let Some(first) = errors.first() else {
            return Self::of_text(&String::from_utf8_lossy(stderr));
        };
        Self {
            headline: first.message.clone(),
            details: errors.into_iter().filter_map(|it| it.rendered).collect(),
        }
    }

    pub fn of_text(text: &str) -> Self {
        Self {
            headline: text.lines().next().unwrap_or("the compiler stopped").into(),
            details: text.into(),
        }
    }

    /// The program depends on a memprof that cannot track `malloc`.
    pub fn lacks_the_macro(&self) -> bool {
        self.details.contains("track_malloc")
    }

    pub fn explain(&self, program: &str, log: &std::path::Path) {
        let why = match self.headline.contains("conflicts with global allocator") {
            true => "it gets an allocator in a way that cargo memprof cannot see".into(),
            false => format!("it builds only without memprof ({})", self.headline),
        };
        let log = log.display();
        emit(
            "error",
            &format!(
                "memprof cannot be added to `{program}`: {why}.\n{BY_HAND}\n\
                 What the compiler said is in {log}"
            ),
        );
    }
}

pub fn emit(level: &str, message: &str) {
    let diagnostic = json!({
        "$message_type": "diagnostic",
        "level": level,
        "message": message,
        "rendered": format!("{level}: {message}\n\n"),
        "code": null,
        "spans": [],
        "children": [],
    });
    say(&diagnostic.to_string());
}

//! The command line: memprof's options are taken out, and the rest goes to cargo as it was typed.

use std::ffi::OsString;

use clap::{CommandFactory, Parser, ValueEnum, error::ErrorKind};

/// Cargo's options whose value can be the next word. Any other option is taken to be a switch.
const WITH_VALUE: &[&str] = &[
    "--bench",
    "--bin",
    "--color",
    "--config",
    "--example",
    "--exclude",
    "--features",
    "--jobs",
    "--manifest-path",
    "--message-format",
    "--package",
    "--profile",
    "--target",
    "--target-dir",
    "--test",
    "-Z",
];
const SHORT: &[(char, &str)] = &[
    ('F', "--features"),
    ('Z', "-Z"),
    ('h', "--help"),
    ('j', "--jobs"),
    ('m', "--manifest-path"),
    ('p', "--package"),
    ('q', "--quiet"),
    ('r', "--release"),
    ('V', "--version"),
];
const OURS: &[&str] = &[
    "--help",
    "--mode",
    "--no-holders",
    "--no-malloc",
    "--open",
    "--version",
];

const AFTER_HELP: &str = "\
Every other option is cargo's, such as -p, --bin, --example, --features, --profile and --target.
The MEMPROF_* variables work as they do in a program that depends on memprof.

Examples:
  cargo memprof run -- input.json
  cargo memprof run --open --bin server
  cargo memprof run --profile dev --mode sampled
  cargo memprof test -p parser large_input";

/// Profiles the memory of a crate's program, tests or benchmarks, with no change to the crate.
#[derive(Debug, Parser)]
#[command(
    name = "cargo-memprof",
    bin_name = "cargo memprof",
    version,
    override_usage = "cargo memprof <COMMAND> [OPTIONS] [CARGO'S OPTIONS] [-- <ARGUMENTS>...]",
    after_help = AFTER_HELP,
    arg_required_else_help = true
)]
pub struct Options {
    #[arg(value_name = "COMMAND")]
    verb: Verb,
    /// Open the report in the browser
    #[arg(long)]
    pub open: bool,
    /// How much to record [default: MEMPROF_MODE, or exact]
    #[arg(long, value_parser = ["exact", "sampled", "counters", "off"])]
    mode: Option<String>,
    /// Do not scan the heap for what holds each block
    #[arg(long)]
    pub no_holders: bool,
    /// Do not track malloc and mmap in C code
    #[arg(long)]
    pub no_malloc: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Verb {
    /// Profile a binary or an example, optimised unless --profile says otherwise
    Run,
    /// Profile each test binary
    Test,
    /// Profile each benchmark binary
    Bench,
}

impl Verb {
    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Test => "test",
            Self::Bench => "bench",
        }
    }
}

#[derive(Debug)]
pub struct Arguments {
    pub verb: Verb,
    pub options: Options,
    /// For cargo and the program, as typed, but without `--target-dir`.
    pub passed_on: Vec<OsString>,
    /// How many of those words come before the program's arguments.
    pub for_cargo: usize,
    /// Cargo's options by their long names, with their values.
    seen: Vec<(String, Option<OsString>)>,
}

impl Arguments {
    /// Exits on misuse, and after `--help` or `--version`.
    pub fn parse(words: &[OsString]) -> Self {
        Self::try_parse(words).unwrap_or_else(|error| error.exit())
    }

    fn try_parse(words: &[OsString]) -> Result<Self, clap::Error> {
        let mut ours = vec![OsString::from("cargo-memprof")];
        let (mut passed_on, mut seen) = (Vec::new(), Vec::new());
        let (mut verb, mut for_cargo) = (None, None);
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            let mut options = options_in(&word.to_string_lossy());
            let mut typed = vec![word.clone()];
            let Some((name, value)) = options.last_mut() else {
                if verb.is_none() && word != "--" {
                    verb = Some(word);
                    ours.extend(typed);
                    continue;
                }
                // `cargo run` gives the program everything from its first argument on.
                if word == "--" || verb.is_some_and(|verb| verb == "run") {
                    for_cargo = Some(passed_on.len());
                    typed.extend(words.by_ref().cloned());
                }
                passed_on.extend(typed);
                continue;
            };
            if value.is_none() && (name == "--mode" || WITH_VALUE.contains(&name.as_str())) {
                *value = words.next_if(|next| !is_option(next)).cloned();
                typed.extend(value.clone());
            }
            if OURS.contains(&name.as_str()) {
                ours.extend(typed);
            } else if name != "--target-dir" || value.is_none() {
                passed_on.extend(typed);
            }
            seen.extend(options);
        }
        let options = Options::try_parse_from(ours)?;
        let arguments = Self {
            verb: options.verb,
            options,
            for_cargo: for_cargo.unwrap_or(passed_on.len()),
            passed_on,
            seen,
        };
        if arguments.has("--doc") {
            let why = "doctests cannot be profiled; move the code to a test or an example";
            return Err(Options::command().error(ErrorKind::ArgumentConflict, why));
        }
        Ok(arguments)
    }

    pub fn has(&self, name: &str) -> bool {
        self.seen.iter().any(|(seen, _)| seen == name)
    }

    pub fn value(&self, name: &str) -> Option<&OsString> {
        let (_, value) = self.seen.iter().rfind(|(seen, _)| seen == name)?;
        value.as_ref()
    }

    /// Those of the named options that were given, for another cargo command.
    pub fn among(&self, names: &[&str]) -> Vec<OsString> {
        let given = self.seen.iter();
        given
            .filter(|(name, _)| names.contains(&name.as_str()))
            .flat_map(|(name, value)| [Some(name.into()), value.clone()])
            .flatten()
            .collect()
    }

    /// The name of the cargo profile to build with.
    pub fn profile(&self) -> String {
        match (self.value("--profile"), self.verb) {
            (Some(name), _) => name.to_string_lossy().into_owned(),
            (None, Verb::Test | Verb::Bench) if !self.has("--release") => self.verb.name().into(),
            (None, _) => "release".into(),
        }
    }

    pub fn mode(&self) -> OsString {
        let chosen = self.options.mode.clone().map(OsString::from);
        (chosen.or_else(|| crate::setting("MEMPROF_MODE"))).unwrap_or("exact".into())
    }
}

/// A negative number is a value, as in `--jobs -1`.
fn is_option(word: &OsString) -> bool {
    !options_in(&word.to_string_lossy()).is_empty() || word == "--"
}

/// The options in one word, such as `--bin=app` or `-qrpapp`. Only the last can have a value.
fn options_in(word: &str) -> Vec<(String, Option<OsString>)> {
    if word == "--" || word.parse::<i32>().is_ok() {
        return Vec::new();
    }
    if word.starts_with("--") {
        let split = word.split_once('=');
        let (name, value) = split.map_or((word, None), |(name, value)| (name, Some(value.into())));
        return vec![(name.into(), value)];
    }
    let mut options = Vec::new();
    let mut letters = word.strip_prefix('-').unwrap_or_default().chars();
    while let Some(letter) = letters.next() {
        let long = SHORT.iter().find(|(short, _)| *short == letter);
        let name = long.map_or_else(|| format!("-{letter}"), |(_, long)| (*long).into());
        let rest = letters.as_str();
        if WITH_VALUE.contains(&name.as_str()) && !rest.is_empty() {
            options.push((name, Some(rest.trim_start_matches('=').into())));
            break;
        }
        options.push((name, None));
    }
    options
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments, clap::Error> {
        Arguments::try_parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    fn passed_on(line: &str) -> OsString {
        parse(line).unwrap().passed_on.join(" ".as_ref())
    }

    #[test]
    fn our_options_are_taken_out_wherever_cargo_would_read_them() {
        assert_eq!(
            passed_on("run --bin a --open -Fx --mode=off --new-switch"),
            "--bin a -Fx --new-switch"
        );
        assert_eq!(passed_on("test name --mode sampled -j -1"), "name -j -1");
        assert_eq!(passed_on("--no-malloc bench --target-dir t x"), "x");
    }

    #[test]
    fn the_programs_arguments_are_left_alone() {
        assert_eq!(passed_on("run -- --open --help"), "-- --open --help");
        assert_eq!(passed_on("run file --mode 7 -- -h"), "file --mode 7 -- -h");
        assert_eq!(passed_on("run - --open"), "- --open");
        assert_eq!(parse("run -- --profile x").unwrap().profile(), "release");
    }

    #[test]
    fn the_profile_is_the_one_that_cargo_will_use() {
        for (line, profile) in [
            ("run", "release"),
            ("run --profile=dev", "dev"),
            ("test", "test"),
            ("test -qr", "release"),
            ("test -pparser", "test"),
            ("bench", "bench"),
            ("bench --profile fast", "fast"),
        ] {
            assert_eq!(parse(line).unwrap().profile(), profile, "{line}");
        }
    }

    #[test]
    fn misuse_is_explained() {
        for (line, words) in [
            ("build", "run, test, bench"),
            ("run --mode all", "exact, sampled"),
            ("test --doc", "doctests cannot be profiled"),
        ] {
            let error = parse(line).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}

//! The options between the attribute's parentheses.

use proc_macro_crate::FoundCrate;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, ExprLit, Ident, Lit, LitStr, Path, Result, Token, UnOp};

use super::ungrouped;

/// The first option of an attribute that an enclosing block handed down.
pub const INHERITED: &str = "__memprof_inherited";

/// Each option that takes a value, with an example of one.
const EXAMPLES: [(&str, &str); 7] = [
    ("name", "\"decode\""),
    ("purpose", "\"scratch\""),
    ("max_allocations", "0"),
    ("max_allocated_bytes", "\"64 KiB\""),
    ("max_peak_bytes", "\"1 MiB\""),
    ("on_limit", "\"report\""),
    ("crate", "path::to::memprof"),
];

/// One attribute's options.
#[derive(Default)]
pub struct Options {
    /// The options as the user wrote them, to hand on.
    pub written: TokenStream,
    pub inherited: bool,
    pub skip: bool,
    pub all_threads: bool,
    pub hardware_counters: bool,
    /// An expression of type `&str`.
    pub name: Option<Expr>,
    pub purpose: Option<LitStr>,
    pub limits: Limits,
    krate: Option<Path>,
}

/// The limits, each a constant expression of type `u64`.
#[derive(Default)]
pub struct Limits {
    pub allocations: Option<TokenStream>,
    pub allocated_bytes: Option<TokenStream>,
    pub peak_bytes: Option<TokenStream>,
    /// Print a broken limit instead of panicking.
    pub report: bool,
}

impl Limits {
    pub fn any(&self) -> bool {
        self.allocations.is_some() || self.allocated_bytes.is_some() || self.peak_bytes.is_some()
    }
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        Self::parse_list.parse2(tokens)
    }

    /// The path of the `memprof` crate, as the user's crate knows it.
    pub fn memprof(&self) -> TokenStream {
        if let Some(path) = &self.krate {
            return path.to_token_stream();
        }
        match proc_macro_crate::crate_name("memprof") {
            Ok(FoundCrate::Name(name)) => {
                let name = Ident::new(&name, Span::call_site());
                quote!(::#name)
            }
            // memprof's own examples and doctests, or a build without Cargo.
            Ok(FoundCrate::Itself) | Err(_) => quote!(::memprof),
        }
    }

    fn parse_list(input: ParseStream) -> Result<Self> {
        let mut options = Self::default();
        if input
            .cursor()
            .ident()
            .is_some_and(|(key, _)| key == INHERITED)
        {
            input.parse::<Ident>()?;
            options.inherited = true;
        }
        options.written = input.fork().parse()?;

        let mut keys: Vec<Ident> = Vec::new();
        while !input.is_empty() {
            let key = input.call(Ident::parse_any).map_err(|error| {
                Error::new(
                    error.span(),
                    "expected an option, such as `name = \"decode\"`",
                )
            })?;
            if keys.contains(&key) {
                let message = format!("`{key}` is given twice: keep one");
                return Err(Error::new(key.span(), message));
            }
            options.parse_value(&key, input)?;
            keys.push(key);
            if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                return Err(input.error("expected a comma before the next option"));
            }
        }
        options.check_together(&keys)?;
        Ok(options)
    }

    fn parse_value(&mut self, key: &Ident, input: ParseStream) -> Result<()> {
        let flags = [
            ("all_threads", &mut self.all_threads),
            ("hardware_counters", &mut self.hardware_counters),
            ("skip", &mut self.skip),
        ];
        if let Some((_, flag)) = flags.into_iter().find(|(option, _)| key == option) {
            *flag = true;
            return match input.is_empty() || input.peek(Token![,]) {
                true => Ok(()),
                false if key == "skip" => Err(skip_stands_alone(key)),
                false => {
                    let message = format!("`{key}` takes no value: write #[track_mem({key})]");
                    Err(Error::new(key.span(), message))
                }
            };
        }
        let Some(&(option, example)) = EXAMPLES.iter().find(|(option, _)| key == option) else {
            let known = EXAMPLES.map(|(option, _)| format!("`{option}`")).join(", ");
            let message = format!(
                "unknown option `{key}`: the options are {known}, `all_threads`, `hardware_counters` and `skip`"
            );
            return Err(Error::new(key.span(), message));
        };
        let needs_value = |_| {
            let message = format!("`{key}` needs a value: write `{key} = {example}`");
            Error::new(key.span(), message)
        };
        input.parse::<Token![=]>().map_err(needs_value)?;
        let value: Expr = input.parse().map_err(needs_value)?;
        match option {
            "name" => self.name = Some(name(value)?),
            "purpose" => self.purpose = Some(purpose(&value)?),
            "max_allocations" => self.limits.allocations = Some(count(&value)?),
            "max_allocated_bytes" => self.limits.allocated_bytes = Some(bytes(&value)?),
            "max_peak_bytes" => self.limits.peak_bytes = Some(bytes(&value)?),
            "on_limit" => self.limits.report = reports(&value)?,
            _ => self.krate = Some(crate_path(&value)?),
        }
        Ok(())
    }

    fn check_together(&self, keys: &[Ident]) -> Result<()> {
        let given = |option: &str| keys.iter().find(|key| *key == option);
        // A macro that adds `crate = ` to every attribute it writes may add it to `skip` too.
        if let Some(skip) = given("skip")
            && keys.iter().any(|key| key != "skip" && key != "crate")
        {
            return Err(skip_stands_alone(skip));
        }
        match given("on_limit") {
            Some(key) if !self.limits.any() => Err(Error::new(
                key.span(),
                "`on_limit` has no limit to act on: add `max_allocations`, \
                 `max_allocated_bytes` or `max_peak_bytes`",
            )),
            _ => Ok(()),
        }
    }
}

fn skip_stands_alone(key: &Ident) -> Error {
    let message = "`skip` leaves the whole item untracked and stands alone: \
                   write #[track_mem(skip)]";
    Error::new(key.span(), message)
}

fn string(value: &Expr) -> Option<&LitStr> {
    match ungrouped(value) {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text),
        _ => None,
    }
}

fn name(value: Expr) -> Result<Expr> {
    let valid = match string(&value) {
        Some(text) => !text.value().trim().is_empty(),
        None => matches!(ungrouped(&value), Expr::Macro(_)),
    };
    if valid {
        return Ok(value);
    }
    Err(Error::new_spanned(
        value,
        "expected a name in quotes, such as \"decode\"; for one made at run time, \
         call `memprof::scope(name)`",
    ))
}

fn purpose(value: &Expr) -> Result<LitStr> {
    let text = string(value).filter(|text| !text.value().trim().is_empty());
    text.cloned().ok_or_else(|| {
        Error::new_spanned(value, "expected a purpose in quotes, such as \"scratch\"")
    })
}

/// A whole number, or a constant expression that the compiler will check.
fn number(value: &Expr) -> Option<TokenStream> {
    match ungrouped(value) {
        Expr::Lit(ExprLit {
            lit: Lit::Int(int), ..
        }) => {
            // `64KiB` is one integer token, with a suffix.
            let has_unit = !matches!(int.suffix(), "" | "u8" | "u16" | "u32" | "u64" | "usize");
            let number = int.base10_parse::<u64>().ok().filter(|_| !has_unit)?;
            Some(number.to_token_stream())
        }
        Expr::Lit(_) => None,
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => None,
        constant => Some(quote!((#constant) as u64)),
    }
}

fn count(value: &Expr) -> Result<TokenStream> {
    number(value).ok_or_else(|| Error::new_spanned(value, "expected a whole number, such as 0"))
}

fn bytes(value: &Expr) -> Result<TokenStream> {
    match string(value) {
        Some(text) => size(text.value().trim()).map(|bytes| bytes.to_token_stream()),
        None => number(value),
    }
    .ok_or_else(|| {
        Error::new_spanned(
            value,
            "expected a size, such as 4096 or \"64 KiB\"; the units are B, KiB, MiB, GiB, TiB, \
             kB, MB, GB and TB",
        )
    })
}

/// As in memprof's settings: `k` and `KiB` count in 1024s, `kB` in 1000s.
fn size(text: &str) -> Option<u64> {
    // parse-size 1.1 can overflow as it rounds a number with more digits than a `u64` has.
    let digits = text.replace(|it: char| !it.is_ascii_digit(), "");
    if digits.trim_start_matches('0').len() > 20 {
        return None;
    }
    let units = parse_size::Config::new();
    let spelt_out = text.ends_with(['b', 'B']);
    let units = if spelt_out {
        units.with_decimal()
    } else {
        units.with_binary()
    };
    units.parse_size(text).ok()
}

fn reports(value: &Expr) -> Result<bool> {
    match string(value).map(LitStr::value).as_deref() {
        Some("panic") => Ok(false),
        Some("report") => Ok(true),
        _ => Err(Error::new_spanned(
            value,
            "expected \"panic\" or \"report\"",
        )),
    }
}

fn crate_path(value: &Expr) -> Result<Path> {
    match (ungrouped(value), string(value)) {
        (Expr::Path(path), _) => Some(path.path.clone()),
        (_, text) => text.and_then(|text| text.parse().ok()),
    }
    .ok_or_else(|| {
        Error::new_spanned(
            value,
            "expected a path to memprof, such as `my_crate::memprof`",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::size;

    #[test]
    fn a_size_that_rounds_past_the_largest_is_refused() {
        assert_eq!(size("18446744073709551615"), Some(u64::MAX));
        assert_eq!(size("18446744073709551615.5"), None);
    }
}

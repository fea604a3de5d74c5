//! Reads a request's head, and decides whether it is served.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use subtle::ConstantTimeEq;

use super::bodies::Route;
use super::response::Refusal;

pub(super) const MAX_HEAD_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 64;

/// Who is served.
pub(super) struct Rules {
    token: Option<String>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Request {
    pub route: Result<Route, Refusal>,
    /// False for `HEAD`.
    pub wants_body: bool,
}

impl Rules {
    pub(super) fn new(address: IpAddr, token: Option<String>) -> Result<Self, String> {
        let is_loopback = address.to_canonical().is_loopback();
        if !is_loopback && token.is_none() {
            return Err("any address but loopback needs MEMPROF_TOKEN".into());
        }
        Ok(Self { token })
    }

    /// `None` while the head is not whole.
    pub(super) fn read(&self, bytes: &[u8]) -> Option<Request> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let route = match head.parse(bytes) {
            Ok(httparse::Status::Complete(_)) => self.admit(&head).and_then(|()| route(&head)),
            Ok(httparse::Status::Partial) if bytes.len() < MAX_HEAD_BYTES => return None,
            Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
                let kib = MAX_HEAD_BYTES >> 10;
                let why = format!("a request may have {kib} KiB and {MAX_HEADERS} headers");
                Err(Refusal::TooLarge(why))
            }
            Err(error) => Err(Refusal::Bad(format!("this is not HTTP/1: {error}"))),
        };
        let wants_body = head.method != Some("HEAD");
        Some(Request { route, wants_body })
    }

    fn admit(&self, head: &httparse::Request<'_, '_>) -> Result<(), Refusal> {
        let Some(token) = &self.token else {
            // A web page can point its own host name at 127.0.0.1, and then read the answers. It
            // does not know a token, so with one, a proxy may pass any name on.
            let is_local = header(head, "Host").is_some_and(names_loopback);
            return is_local.then_some(()).ok_or(Refusal::ForeignHost);
        };
        match header(head, "Authorization").and_then(offered_token) {
            Some(offered) if offered.ct_eq(token.as_bytes()).into() => Ok(()),
            _ => Err(Refusal::NoToken),
        }
    }
}

/// Absent unless there is exactly one.
fn header<'a>(head: &httparse::Request<'_, 'a>, name: &str) -> Option<&'a str> {
    let mut found = (head.headers.iter()).filter(|it| it.name.eq_ignore_ascii_case(name));
    let only = found.next().filter(|_| found.next().is_none())?;
    str::from_utf8(only.value).ok().map(str::trim)
}

/// The port does not matter: a tunnel may have changed it.
fn names_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    let bare = name.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    let address = bare.unwrap_or(name).parse::<IpAddr>();
    name.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|it| it.to_canonical().is_loopback())
}

/// Browsers and `go tool pprof` can only send a password, so that counts too.
fn offered_token(authorization: &str) -> Option<Vec<u8>> {
    let (scheme, value) = authorization.split_once(' ')?;
    match &*scheme.to_ascii_lowercase() {
        "bearer" => Some(value.trim().into()),
        "basic" => {
            let mut pair = BASE64_STANDARD.decode(value.trim()).ok()?;
            let colon = pair.iter().position(|&byte| byte == b':')?;
            Some(pair.split_off(colon + 1))
        }
        _ => None,
    }
}

fn route(head: &httparse::Request<'_, '_>) -> Result<Route, Refusal> {
    if head.path == Some("/debug/pprof/symbol") {
        return Err(Refusal::NoSymbols);
    } else if !matches!(head.method, Some("GET" | "HEAD")) {
        return Err(Refusal::Method);
    }
    let target = head.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let Some(&(_, route)) = Route::PATHS.iter().find(|&&(it, _)| it == path) else {
        let paths = Route::PATHS.map(|(path, _)| path).join(" ");
        return Err(Refusal::Absent(format!("the paths are {paths}")));
    };
    // Go answers these with a difference and with text. A whole profile must not pass for either.
    let is_unsupported = |pair: &str| matches!(pair.split_once('='), Some(("seconds" | "debug", value)) if value != "0");
    if matches!(route, Route::Heap | Route::Allocs) && query.split('&').any(is_unsupported) {
        let why = "`seconds` and `debug` are not supported; for a difference, fetch two profiles \
                   and give the first to `pprof -diff_base`";
        return Err(Refusal::Bad(why.into()));
    }
    Ok(route)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(address: &str, token: Option<&str>, headers: &str) -> Result<Route, Refusal> {
        let rules = Rules::new(address.parse().unwrap(), token.map(Into::into)).unwrap();
        let text = format!("GET /metrics HTTP/1.1\r\n{headers}\r\n\r\n");
        rules.read(text.as_bytes()).unwrap().route
    }

    #[test]
    fn only_loopback_does_without_a_token() {
        for (address, is_allowed) in [
            ("127.0.0.2", true),
            ("::1", true),
            ("::ffff:127.0.0.1", true),
            ("0.0.0.0", false),
            ("::", false),
            ("192.0.2.1", false),
        ] {
            let rules = Rules::new(address.parse().unwrap(), None);
            assert_eq!(rules.is_ok(), is_allowed, "{address}");
        }
    }

    #[test]
    fn on_loopback_the_host_must_name_loopback() {
        let with = |host| ask("127.0.0.1", None, &format!("hOsT: {host}"));
        for host in [
            "LocalHost",
            "localhost:1",
            "127.0.0.1:6060",
            "[::1]",
            "[::1]:80",
        ] {
            assert_eq!(with(host), Ok(Route::Metrics), "{host}");
        }
        for host in [
            "",
            "app.example",
            "localhost.example:80",
            "127.0.0.1.example",
            "localhost:80@app.example",
            "0.0.0.0",
            "localhost\r\nHost: app.example",
        ] {
            assert_eq!(with(host), Err(Refusal::ForeignHost), "{host}");
        }
        assert_eq!(ask("::1", None, "Accept: */*"), Err(Refusal::ForeignHost));
    }

    #[test]
    fn elsewhere_the_token_decides_whatever_the_host() {
        let with = |value| {
            let headers = format!("Host: app.example\r\nAuthorization: {value}");
            ask("0.0.0.0", Some("a:b"), &headers)
        };
        // The last two are `me:a:b` and `:a:b`.
        for value in [
            "Bearer a:b",
            "bearer  a:b ",
            "Basic bWU6YTpi",
            "Basic OmE6Yg==",
        ] {
            assert_eq!(with(value), Ok(Route::Metrics), "{value}");
        }
        for value in [
            "",
            "a:b",
            "Bearer",
            "Bearer a:",
            "Bearer a:bc",
            "Basic YTpi",
            "Basic !",
        ] {
            assert_eq!(with(value), Err(Refusal::NoToken), "{value}");
        }
    }
}

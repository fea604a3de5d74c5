//! What is sent back.

use std::sync::Arc;

use super::api::Body;

/// Why a request gets no figures.
#[derive(Debug, PartialEq)]
pub(super) enum Refusal {
    Bad(String),
    NoToken,
    ForeignHost,
    Absent(String),
    Method,
    /// `go tool pprof` asks for the names that a profile lacks, and takes any error as fatal.
    NoSymbols,
    TooSlow,
    TooLarge(String),
    Failed(String),
    Busy(&'static str),
}

/// Clones share the body.
#[derive(Clone)]
pub(super) struct Response {
    pub head: String,
    pub body: Arc<Vec<u8>>,
}

impl Response {
    fn new(status: &str, headers: &str, content_type: &str, body: Vec<u8>) -> Self {
        let head = format!(
            "HTTP/1.1 {status}\r\n{headers}Content-Type: {content_type}\r\nContent-Length: {}\r\n\
             Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\nConnection: close\r\n\r\n",
            body.len()
        );
        let body = Arc::new(body);
        Self { head, body }
    }
}

impl From<Body> for Response {
    fn from(body: Body) -> Self {
        Self::new("200 OK", "", body.content_type(), body.into_bytes())
    }
}

impl From<Refusal> for Response {
    fn from(refusal: Refusal) -> Self {
        let (status, header, why) = match &refusal {
            Refusal::Bad(why) => ("400 Bad Request", "", &**why),
            Refusal::NoToken => (
                "401 Unauthorized",
                "WWW-Authenticate: Basic realm=\"memprof\"\r\n",
                "send MEMPROF_TOKEN as a bearer token, or as the password of any user",
            ),
            Refusal::ForeignHost => (
                "403 Forbidden",
                "",
                "the Host header must be localhost or a loopback address; behind a proxy, set MEMPROF_TOKEN",
            ),
            Refusal::Absent(why) => ("404 Not Found", "", &**why),
            Refusal::Method => (
                "405 Method Not Allowed",
                "Allow: GET, HEAD\r\n",
                "only GET and HEAD are served",
            ),
            Refusal::NoSymbols => ("200 OK", "", "no more names are known"),
            Refusal::TooSlow => ("408 Request Timeout", "", "the request came too slowly"),
            Refusal::TooLarge(why) => ("431 Request Header Fields Too Large", "", &**why),
            Refusal::Failed(why) => ("500 Internal Server Error", "", &**why),
            Refusal::Busy(why) => ("503 Service Unavailable", "Retry-After: 10\r\n", *why),
        };
        // `go tool pprof` prints the text only if it sees this header.
        let headers = format!("{header}X-Go-Pprof: 1\r\n");
        let text = format!("memprof: {why}\n").into();
        Self::new(status, &headers, "text/plain; charset=utf-8", text)
    }
}

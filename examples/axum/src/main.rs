//! How do I serve profiles and metrics from my own axum server?
//!
//! `cargo run -p example-axum`, then open <http://127.0.0.1:3000/memprof>.
//!
//! These routes show function names and paths, and each request costs a snapshot. Put them behind
//! the same access control as the rest of your administration routes.

use axum::Router;
use axum::http::{StatusCode, header::CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use memprof::http::{self, Body};
use tokio::sync::Semaphore;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system();

fn memprof_routes() -> Router {
    Router::new()
        .route("/metrics", get(|| respond(http::metrics)))
        .route("/debug/pprof/heap", get(|| respond(http::heap)))
        .route("/debug/pprof/allocs", get(|| respond(http::allocs)))
        .route("/profile.memprof", get(|| respond(http::profile)))
        .route("/memprof", get(|| respond(http::page)))
}

/// Makes one body at a time, away from the threads that run futures.
async fn respond(make: fn() -> Result<Body, memprof::Error>) -> Response {
    static TURN: Semaphore = Semaphore::const_new(1);
    let turn = TURN.acquire().await;
    // The closure keeps the turn, since it runs on if the client hangs up.
    let made = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        make()
    });
    match made.await {
        Ok(Ok(body)) => ([(CONTENT_TYPE, body.content_type())], body.into_bytes()).into_response(),
        Ok(Err(error)) => (StatusCode::NOT_FOUND, error.to_string()).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

#[memprof::track_mem]
async fn greet() -> String {
    "hello\n".repeat(100)
}

fn main() -> std::io::Result<()> {
    let address = std::env::args().nth(1).unwrap_or("127.0.0.1:3000".into());
    let app = Router::new().route("/", get(greet)).merge(memprof_routes());
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::bind(address).await?;
        println!("http://{}/memprof", listener.local_addr()?);
        axum::serve(listener, app).await
    })
}

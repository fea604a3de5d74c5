//! A tokio server on loopback that answers each line with a line, and may leak while it does.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// Prints its port, and serves until its input ends.
pub fn serve(leaking: bool) {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .thread_keep_alive(Duration::from_millis(1))
        .enable_io()
        .build()
        .unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    println!("{}", listener.local_addr().unwrap().port());
    runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(converse(stream, leaking));
        }
    });
    crate::wait_for_test();
}

#[memprof::track_mem]
async fn converse(stream: TcpStream, leaking: bool) -> std::io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut request = String::new();
    while stream.read_line(&mut request).await? > 0 {
        let request = std::mem::take(&mut request);
        cache(&request);
        if leaking {
            remember(&request);
        }
        let reply = tokio::task::spawn_blocking(move || answer(request)).await?;
        stream.write_all(reply.as_bytes()).await?;
    }
    Ok(())
}

/// Holds much, but no more than 64 pages.
#[inline(never)]
fn cache(request: &str) {
    static PAGES: Mutex<BTreeMap<u64, Vec<u8>>> = Mutex::new(BTreeMap::new());
    let key = request.trim().parse::<u64>().unwrap() % 64;
    PAGES.lock().unwrap().insert(key, vec![0; 16 << 10]);
}

/// The leak.
#[inline(never)]
fn remember(request: &str) {
    static SESSIONS: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
    let mut session = Vec::with_capacity(64 << 10);
    session.extend(request.bytes());
    SESSIONS.lock().unwrap().push(session);
}

/// Each answer is worked out on a thread that ends with it.
fn answer(request: String) -> String {
    let work = move || {
        let _scope = memprof::scope("answer");
        let words: Vec<_> = (0..50)
            .map(|count| request.trim().repeat(count * 20))
            .collect();
        format!("{}\n", words.concat().len())
    };
    let thread = std::thread::Builder::new()
        .name("answer".into())
        .spawn(work);
    thread.unwrap().join().unwrap()
}

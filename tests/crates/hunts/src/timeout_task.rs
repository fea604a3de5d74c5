//! Tasks that timed out are never aborted, and keep their input.

use std::time::Duration;

use crate::Hunt;

fn parse_auction() -> Vec<u64> {
    vec![4; 8192]
}

#[memprof::track_mem]
async fn solve(auction: Vec<u64>, is_stuck: bool) -> usize {
    if is_stuck {
        std::future::pending::<()>().await;
    }
    auction.len()
}

async fn solve_in_time(auction: Vec<u64>, is_stuck: bool, mended: bool) {
    let mut task = tokio::spawn(solve(auction, is_stuck));
    let answer = tokio::time::timeout(Duration::from_millis(1), &mut task).await;
    if answer.is_err() && mended {
        task.abort();
        _ = task.await;
    }
}

pub fn run(hunt: &Hunt) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_time().build().unwrap();
    runtime.block_on(async {
        for number in 0..3000 {
            solve_in_time(parse_auction(), number % 4 == 0, hunt.mended).await;
        }
    });
    hunt.end();
}

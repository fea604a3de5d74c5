//! Domains, tags, pools, budgets and planning.

mod budgets;
mod domains;
mod examples;
mod pools;
mod reports;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().no_report();

const MIB: u64 = 1 << 20;

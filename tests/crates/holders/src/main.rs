//! `heap NAME [ARGUMENT]` builds a heap whose holders are known, and saves `heap.memprof` of it.

mod in_turn;
mod random;
mod roots;

#[global_allocator]
static ALLOC: memprof::Allocator = memprof::Allocator::system().holders().no_report();

fn save() {
    memprof::snapshot().save("heap.memprof").unwrap();
}

fn save_numbered(number: u64) {
    memprof::snapshot()
        .save(format!("{number}.memprof"))
        .unwrap();
}

fn main() {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().expect("the name of a heap");
    let number = arguments.next().map_or(0, |it| it.parse().unwrap());
    match name.as_str() {
        "json" => in_turn::json(number),
        "regexes" => in_turn::regexes(number),
        "records" => in_turn::records(number),
        "syntax" => in_turn::syntax(number),
        "random" => random::build(number),
        "plain" => random::build_plain(number),
        "scans" => (0..number).for_each(save_numbered),
        "roots" => roots::each_kind(),
        unknown => panic!("there is no heap called {unknown}"),
    }
}

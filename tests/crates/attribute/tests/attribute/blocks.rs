//! The attribute on `impl` blocks, traits and modules, with inner items that opt out or override.

use memprof::track_mem;
use memprof::track_mem as aliased;

use crate::support::{Report, churn, expect_scopes, finish, panic_message, pause};

struct Model;

#[track_mem]
impl Model {
    const LAYERS: u64 = Self::layers();

    const fn layers() -> u64 {
        3
    }
    fn load() -> Self {
        churn(Self::LAYERS);
        Self
    }
    async fn run(&self) {
        pause().await;
        churn(4);
    }
    #[track_mem(skip)]
    fn skipped(&self) {}
    #[aliased(skip)]
    fn skipped_by_alias(&self) {}
    #[cfg_attr(test, memprof::track_mem(skip))]
    fn skipped_on_condition(&self) {}
    #[cfg_attr(not(test), memprof::track_mem(skip))]
    fn kept_on_condition(&self) {}
    #[track_mem(name = "model: renamed")]
    fn renamed(&self) {
        churn(5);
    }
    #[track_mem]
    fn repeated(&self) {
        churn(6);
    }
    #[cfg(any())]
    fn absent(&self) -> Missing {}
}

#[test]
fn an_impl_block() {
    let model = Model::load();
    finish(model.run());
    model.skipped();
    model.skipped_by_alias();
    model.skipped_on_condition();
    model.kept_on_condition();
    model.renamed();
    model.repeated();

    let report = Report::now();
    let mut tracked = report.names();
    tracked.retain(|name| name.starts_with("attribute::blocks::Model::"));
    assert_eq!(tracked.len(), 4, "{tracked:?}");
    report.expect("model: renamed", 1, 5);
    expect_scopes! {
        "Model::load": 1, 3;
        "Model::run": 1, 4;
        "Model::repeated": 1, 6;
        "Model::kept_on_condition": 1, 0;
    }
}

#[test]
fn a_trait() {
    #[track_mem]
    trait Shape {
        fn sides(&self) -> u64;
        fn draw(&self) {
            churn(self.sides());
        }
    }
    impl Shape for Model {
        fn sides(&self) -> u64 {
            4
        }
    }
    Model.draw();
    expect_scopes!("a_trait::Shape::draw": 1, 4);
}

#[track_mem]
mod engine {
    //! Inner attributes stay where they are.

    use memprof::track_mem;

    use crate::support::churn;

    pub struct Piston;
    pub const fn size() -> u64 {
        1
    }
    pub fn start() {
        churn(size());
        Piston.fire();
        valves::open();
        quiet::idle();
        Piston::rest();
    }
    impl Piston {
        fn fire(&self) {
            churn(10);
        }
    }
    #[track_mem(skip)]
    impl Piston {
        fn rest() {}
    }
    mod valves {
        pub fn open() {
            super::churn(100);
        }
    }
    #[track_mem(skip)]
    mod quiet {
        pub fn idle() {
            back_in();
        }
        #[memprof::track_mem]
        fn back_in() {}
    }
}

#[test]
fn a_module() {
    engine::start();
    expect_scopes! {
        "engine::start": 1, 111;
        "engine::Piston::fire": 1, 10;
        "engine::valves::open": 1, 100;
        "engine::quiet::back_in": 1, 0;
    }
    let report = Report::now();
    for skipped in ["size", "quiet::idle", "Piston::rest"] {
        assert!(
            !report.has(&format!("attribute::blocks::engine::{skipped}")),
            "{skipped}"
        );
    }
}

#[test]
fn limits_pass_to_each_function_unless_it_has_its_own() {
    struct Mixer;
    #[track_mem(max_allocations = 0)]
    impl Mixer {
        fn mix() {
            churn(1);
        }
        #[track_mem(max_allocations = 1)]
        fn prepare() {
            churn(1);
        }
    }
    Mixer::prepare();
    assert!(panic_message(Mixer::mix).contains("Mixer::mix broke max_allocations = 0"));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_naked_function_is_left_alone() {
    #[track_mem]
    mod raw {
        #[unsafe(naked)]
        pub extern "C" fn seven() -> u32 {
            std::arch::naked_asm!("mov eax, 7", "ret")
        }
    }
    assert_eq!(raw::seven(), 7);
}

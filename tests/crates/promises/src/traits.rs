//! The traits of the public types. Losing an automatic one, such as `Send`, breaks users too.

use std::alloc::{GlobalAlloc, System};
use std::error::Error as StdError;
use std::fmt::{Debug, Display};
use std::future::Ready;
use std::hash::Hash;
use std::ops::DerefMut;
use std::panic::{RefUnwindSafe, UnwindSafe};

use memprof::{
    Allocator, Crossing, DomainUsage, ErrorKind, Finding, FindingKind, Measured, Mode, Pressure,
    Profile, ScopeGuard, ScopeHandle, Scoped, Severity, Threshold, Totals, Usage,
};
use memprof::{Error, manage};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Compiles only if each type has the traits.
macro_rules! implement {
    ($([$($type:ty),+]: [$($bounds:tt)+];)+) => {$(
        const _: fn() = || {
            fn has<T: $($bounds)+>() {}
            $(has::<$type>();)+
        };
    )+};
}

/// What nearly every public type is.
pub trait Usual: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + Debug {}

impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + Debug> Usual for T {}

implement! {
    [Allocator, Allocator<System>]: [Usual + GlobalAlloc];
    [Profile]: [Usual];
    [Error]: [Usual + StdError + From<std::io::Error> + Into<std::io::Error>];
    [Crossing, ScopeHandle]: [Usual + Clone];
    [ScopeGuard]: [Unpin + UnwindSafe + RefUnwindSafe + Debug];
    [Scoped<Ready<u8>>]: [Usual + Future<Output = u8>];
    [Measured<Ready<u8>>]: [Usual + Future<Output = (u8, Usage)>];
    [Usage]: [Usual + Clone + Display];
    [DomainUsage, ErrorKind, Totals]: [Usual + Copy + Eq];
    [Threshold]: [Usual + Copy + Eq + Display];
    [Finding]: [Usual + Clone + PartialEq + Display + Serialize];
    [FindingKind, Severity, Pressure]: [Usual + Copy + Ord + Hash + Display + Serialize];
    [Pressure]: [DeserializeOwned];
    [Mode]: [Usual + Copy + Eq + Hash + Default + Serialize + DeserializeOwned];

    [manage::Allocation, manage::Reservation]: [Usual];
    [manage::Budget, manage::Planner, manage::Pool<u8>]: [Usual + Clone];
    [manage::Domain]: [Usual + Copy];
    [manage::Backing, manage::Element]: [Usual + Copy + Eq + Hash + Serialize + DeserializeOwned];
    [manage::Error, manage::Oversized<u8>]: [Usual + Clone + Eq + StdError];
    [manage::Plan]: [Usual + Clone + Eq];
    [manage::PoolStats]: [Usual + Copy + Eq + Default];
    [manage::Pooled<u8>]: [Usual + DerefMut<Target = [u8]>];
    [manage::Purpose, manage::Shape]: [Usual + Clone + Eq + Hash];
    [manage::Element, manage::Shape]: [Display];
}

#[cfg(feature = "render")]
implement! {
    [memprof::By, memprof::Histogram, memprof::Metric]: [Usual + Copy + Eq + Hash];
    [memprof::By]: [Default];
    [memprof::View]: [Usual + Clone + PartialEq + Default];
    [memprof::Check<'static>]: [Usual + Clone + Default];
    [memprof::Diff<'static>]: [Usual + Display];
    [memprof::Verdict]: [Usual + Clone + Display];
}

#[cfg(feature = "http")]
implement! {
    [memprof::http::Body]: [Usual];
}

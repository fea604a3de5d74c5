//! Runs the examples in the manual's pages on scopes as doctests.

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/scopes.md")]
mod scopes {}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/async.md")]
mod futures {}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/testing.md")]
mod testing {}

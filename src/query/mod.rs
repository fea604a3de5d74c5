//! Pure functions from a profile to tables and trees.
//!
//! A [`grouping`] says what the frames are, and a [`selection`] applies a [`view`] to them. From
//! there, [`group`] makes and ranks the rows of every table, and `flame` grows every tree.

#![cfg_attr(not(feature = "render"), allow(dead_code))]

/// A public enum whose variants have names, which the command takes and the output gives.
macro_rules! named_enum {
    ($(#[$doc:meta])* pub enum $name:ident { $($(#[$own:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$own])* $variant,)*
        }

        impl $name {
            /// Every variant with its name. For the `memprof` command, and not part of the API.
            #[doc(hidden)]
            pub const NAMED: [(Self, &'static str); [$($text),*].len()] = [$((Self::$variant, $text)),*];
        }
    };
}

mod api;
pub(crate) mod askers;
pub(crate) mod blocks;
pub(crate) mod breakdown;
pub(crate) mod buckets;
pub(crate) mod check;
pub(crate) mod diff;
pub(crate) mod domains;
pub(crate) mod fairness;
pub(crate) mod figures;
pub(crate) mod flame;
pub(crate) mod fold;
pub(crate) mod functions;
pub(crate) mod gpu;
pub(crate) mod group;
pub(crate) mod grouping;
pub(crate) mod histogram;
pub(crate) mod history;
pub(crate) mod holders;
pub(crate) mod managed;
pub(crate) mod notes;
pub(crate) mod percentiles;
pub(crate) mod period;
pub(crate) mod resident;
pub(crate) mod scopes;
pub(crate) mod selection;
pub(crate) mod sites;
pub(crate) mod threads;
pub(crate) mod view;

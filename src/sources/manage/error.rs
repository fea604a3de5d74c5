//! What can go wrong with a domain, a budget or a plan.

use std::fmt;

use crate::base::units;

/// Why a domain could not be declared, bytes could not be reserved, or no batch size was found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A domain cannot have this name.
    #[non_exhaustive]
    DomainName {
        /// The name.
        name: String,
        /// Why not.
        why: &'static str,
    },
    /// The budget has too little left at the moment, or others were waiting first.
    #[non_exhaustive]
    Exhausted {
        /// What was asked for.
        bytes: u64,
        /// What was left.
        available_bytes: u64,
    },
    /// More was asked for than the whole budget, so waiting would not help.
    #[non_exhaustive]
    OverBudget {
        /// What was asked for.
        bytes: u64,
        /// The whole budget.
        budget_bytes: u64,
    },
    /// Not even a batch of one fits.
    #[non_exhaustive]
    NothingFits {
        /// The domain whose budget it passes. Absent for an estimate.
        domain: Option<String>,
        /// What it needs.
        bytes: u64,
        /// The budget, less the margin.
        allowed_bytes: u64,
    },
    /// A number of bytes does not fit in 64 bits.
    Overflow,
    /// No batch can be planned with what was given, for this reason.
    CannotPlan(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounded alone, two sizes that differ could read the same.
        let size = |&bytes: &u64| match bytes {
            ..1024 => units::bytes(bytes),
            _ => format!("{} ({} B)", units::bytes(bytes), units::count(bytes)),
        };
        match self {
            Self::DomainName { name, why } => {
                write!(f, "cannot declare the domain {name:?}: {why}")
            }
            Self::Exhausted {
                bytes,
                available_bytes,
            } if bytes <= available_bytes => {
                write!(
                    f,
                    "cannot reserve {}: others are waiting for the budget",
                    size(bytes)
                )
            }
            Self::Exhausted {
                bytes,
                available_bytes,
            } => {
                write!(
                    f,
                    "cannot reserve {}: the budget has {} left",
                    size(bytes),
                    size(available_bytes)
                )
            }
            Self::OverBudget {
                bytes,
                budget_bytes,
            } => {
                write!(
                    f,
                    "cannot reserve {}: the whole budget is {}",
                    size(bytes),
                    size(budget_bytes)
                )
            }
            Self::NothingFits {
                domain,
                bytes,
                allowed_bytes,
            } => {
                let on = domain
                    .as_ref()
                    .map(|name| format!(" of {}", name.escape_debug()));
                let (needed, allowed) = (size(bytes), size(allowed_bytes));
                write!(
                    f,
                    "no batch fits: one item needs {needed}{}, and the budget allows {allowed}",
                    on.unwrap_or_default()
                )
            }
            Self::Overflow => f.write_str("the size in bytes does not fit in 64 bits"),
            Self::CannotPlan(why) => write!(f, "cannot plan a batch: {why}"),
        }
    }
}

impl std::error::Error for Error {}

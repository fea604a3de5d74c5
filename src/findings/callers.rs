//! Splits a finding about a helper by the lines that call it.

use std::cmp::Reverse;

use memprof_runtime::raw::SiteId;
use serde::Serialize;

use super::{Finding, Profile};
use crate::base::order::Order;
use crate::query::buckets::scaled;
use crate::query::figures::total;
use crate::query::sites::Location;
use crate::query::{askers, group};

/// The evidence names this many callers.
const MOST_NAMED: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Caller {
    #[serde(flatten)]
    location: Location,
    /// Its part of the bytes or allocations at stake.
    at_stake: u64,
}

impl Finding {
    /// Shares `stake` out in proportion to the `weights` of sites. Returns the words to add to the
    /// evidence: none, unless two callers have a twentieth each.
    pub(super) fn split_by_caller(
        &mut self,
        profile: &Profile,
        weights: &[(SiteId, u64)],
        stake: u64,
        amount: impl Fn(u64) -> String,
    ) -> String {
        let all = total(weights.iter().map(|it| it.1));
        let groups = group::rows(weights, |it| askers::caller(profile, it.0));
        let callers = groups.into_iter().filter_map(|(caller, sites)| {
            let at_stake = scaled(stake, total(sites.iter().map(|it| it.1)), all);
            let location = caller.filter(|_| at_stake > stake / 20)?.into();
            Some(Caller { location, at_stake })
        });
        let mut callers = Vec::from_iter(callers);
        if callers.len() < 2 {
            return String::new();
        }
        callers.order_by_key(|it| Reverse(it.at_stake));
        let named = callers.iter().take(MOST_NAMED);
        let named =
            Vec::from_iter(named.map(|it| format!("{} from {}", amount(it.at_stake), it.location)));
        let words = format!("; it has {} callers: {}", callers.len(), named.join(", "));
        self.callers = callers;
        words
    }
}

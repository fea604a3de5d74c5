//! Scans as a grouping: the roots, and below each holder what it holds.

use memprof_runtime::raw::{DomainId, Place};
use rustc_hash::FxHashMap;

use super::{Node, Tree};
use crate::profile::Profile;
use crate::profile::calls::{Call, CallId};
use crate::profile::names::{Origin, Symbol, SymbolId};
use crate::query::figures::{Metric, Sums};
use crate::query::group::Share;
use crate::query::grouping::{Grouping, Source};

/// Each tree gives the figures of the metric that it comes with.
pub(crate) fn grouping<'a>(
    profile: &Profile,
    trees: impl IntoIterator<Item = (Metric, Tree<'a>)>,
) -> Grouping<'static> {
    const NO_HOLDER: CallId = CallId(1);
    let (mut symbols, mut ids) = (vec![Symbol::marker("[no holder]")], FxHashMap::default());
    let mut nodes = vec![Call::flat(CallId::ROOT, SymbolId(0)); 2];
    let (mut shares, mut main_holders) = (Vec::new(), FxHashMap::default());
    for (metric, tree) in trees {
        let first = nodes.len();
        let id = |at: usize| CallId((first + at) as u32);
        for (at, node) in tree.nodes.iter().enumerate() {
            let symbol = *ids
                .entry(symbol(profile, node))
                .or_insert_with_key(|symbol| {
                    symbols.push(symbol.clone());
                    SymbolId(symbols.len() as u32 - 1)
                });
            nodes.push(Call::flat(node.parent.map_or(CallId::ROOT, id), symbol));
            shares.push((id(at), share(profile, node, metric)));
            for &(site, bytes) in &node.sites {
                let main = main_holders.entry(site).or_insert((0, NO_HOLDER));
                if bytes > main.0 {
                    *main = (bytes, id(at));
                }
            }
        }
    }
    Grouping {
        symbols: symbols.into(),
        nodes: nodes.into(),
        source: Source::Own(shares),
        is_nested: true,
        // A view that needs a site whole, as a histogram does, gives it to its main holder.
        end: Box::new(move |share| {
            let main = share.site.and_then(|site| main_holders.get(&site));
            main.map_or(NO_HOLDER, |it| it.1)
        }),
    }
}

/// The function tells holders of one type apart. The origin only sets roots, types and remarks apart by colour.
fn symbol(profile: &Profile, node: &Node<'_>) -> Symbol {
    let made_at = node.site().map(|site| profile.location(site));
    Symbol {
        function: made_at.map_or(node.name.clone(), |it| {
            format!("{}, from {}", node.name, it.function)
        }),
        file: made_at.and_then(|it| it.file.clone()),
        line: made_at.and_then(|it| it.line),
        origin: match (node.parent, node.block_type) {
            (None, _) => Origin::Own,
            (_, Some(_)) => Origin::Dependency,
            (_, None) => Origin::Marker,
        },
    }
}

fn share(profile: &Profile, node: &Node<'_>, metric: Metric) -> Share {
    let site = node
        .site()
        .map(|site| &profile.recording.sites[site.index()]);
    let (mut sums, own) = (Sums::default(), (node.own.bytes, node.own.blocks));
    match metric {
        Metric::Peak => (sums.bytes_at_peak, sums.blocks_at_peak) = own,
        _ => (sums.live_bytes, sums.live_blocks) = own,
    }
    Share {
        place: Place {
            domain: site.map_or(DomainId::HOST, |site| site.place.domain),
            ..Place::default()
        },
        sums,
        site: None,
    }
}

//! Changes every id of a site in a profile, after sites were merged.

use memprof_runtime::raw::SiteId;

use super::Profile;
use super::gpu::Device;
use crate::base::order::Order;

impl Profile {
    /// Each id outside the table of sites and the history.
    pub(crate) fn each_site_id(&mut self, visit: &mut dyn FnMut(&mut SiteId)) {
        self.recording
            .blocks
            .iter_mut()
            .for_each(|it| visit(&mut it.site));
        for scan in &mut self.recording.scans {
            scan.roots
                .iter_mut()
                .flat_map(|it| &mut it.site)
                .for_each(&mut *visit);
            scan.nodes
                .iter_mut()
                .flat_map(|it| &mut it.site)
                .for_each(&mut *visit);
        }
        for mapping in self
            .resident
            .peak
            .iter_mut()
            .flat_map(|it| &mut it.mappings)
        {
            visit(&mut mapping.site);
        }
        for domain in &mut self.managed.domains {
            domain.sites.iter_mut().for_each(|it| visit(&mut it.site));
            domain.blocks.iter_mut().for_each(|it| visit(&mut it.site));
        }
        self.gpu
            .devices
            .iter_mut()
            .for_each(|it| of_device(it, visit));
    }

    /// `new` has each old site's id. The table of sites is left to the caller. A point of the
    /// history may list a site several times afterwards.
    pub(crate) fn renumber(&mut self, new: &[SiteId]) {
        // A source can know of a site that was made just after the snapshot.
        let renumber =
            |site: &mut SiteId| *site = new.get(site.index()).copied().unwrap_or(SiteId(u32::MAX));
        self.each_site_id(&mut { renumber });
        for point in &mut self.recording.history {
            for list in [&mut point.live_bytes, &mut point.smaller] {
                list.iter_mut().for_each(|it| renumber(&mut it.0));
                list.order_by_key(|it| it.0);
            }
        }
    }
}

fn of_device(device: &mut Device, visit: &mut dyn FnMut(&mut SiteId)) {
    let examples = device
        .peak
        .iter_mut()
        .flat_map(|it| &mut it.groups)
        .map(|it| &mut it.example);
    for resource in device.resources.iter_mut().chain(examples) {
        visit(&mut resource.site);
        let holders = &mut resource.holders;
        holders
            .bind_group
            .iter_mut()
            .chain(&mut holders.view)
            .for_each(&mut *visit);
    }
    device.makers.iter_mut().for_each(|it| visit(&mut it.site));
    device.movers.iter_mut().for_each(|it| visit(&mut it.site));
    device
        .failures
        .iter_mut()
        .flat_map(|it| &mut it.site)
        .for_each(&mut *visit);
    for reading in [
        &mut device.latest,
        &mut device.fullest,
        &mut device.most_fragmented,
    ] {
        for block in reading
            .iter_mut()
            .flat_map(|it| &mut it.layout)
            .flat_map(|it| &mut it.blocks)
        {
            block
                .spans
                .iter_mut()
                .flat_map(|it| &mut it.site)
                .for_each(&mut *visit);
            block
                .pins
                .iter_mut()
                .flat_map(|it| &mut it.site)
                .for_each(&mut *visit);
        }
    }
}

//! Texture sizes, against figures worked out by hand and against the driver's.

use super::rig::{self, Rig, number};
use crate::wgpu::{self, TextureDimension::*, TextureFormat::*};

#[test]
fn sizes_follow_mips_layers_blocks_and_samples() {
    let instance = rig::instance(wgpu::InstanceFlags::empty());
    let Some(rig) = rig::open(&instance, wgpu::Features::TEXTURE_COMPRESSION_BC).map(Rig::new)
    else {
        return;
    };
    let cases = [
        ("plain", Rgba8Unorm, D2, [512, 512, 1], 1, 1, 512 * 512 * 4),
        ("mips", Rgba8Unorm, D2, [512, 512, 1], 10, 1, 349_525 * 4),
        (
            "layers",
            R16Float,
            D2,
            [256, 256, 6],
            2,
            1,
            (65_536 + 16_384) * 6 * 2,
        ),
        (
            "volume",
            R8Unorm,
            D3,
            [128, 128, 64],
            2,
            1,
            1_048_576 + 131_072,
        ),
        // The mips of 2x2 and 1x1 still take a whole block.
        (
            "bc1",
            Bc1RgbaUnorm,
            D2,
            [1024, 1024, 1],
            11,
            1,
            (87_381 + 2) * 8,
        ),
        (
            "bc7",
            Bc7RgbaUnorm,
            D2,
            [512, 512, 2],
            1,
            1,
            128 * 128 * 2 * 16,
        ),
        (
            "msaa",
            Rgba8Unorm,
            D2,
            [512, 512, 1],
            1,
            4,
            512 * 512 * 4 * 4,
        ),
        (
            "depth",
            Depth32Float,
            D2,
            [512, 512, 1],
            1,
            4,
            512 * 512 * 4 * 4,
        ),
    ];
    let textures = cases.map(
        |(label, format, dimension, [width, height, depth_or_array_layers], mips, samples, _)| {
            let attachment = if samples > 1 {
                wgpu::TextureUsages::RENDER_ATTACHMENT
            } else {
                wgpu::TextureUsages::COPY_DST
            };
            rig.device.create_texture(&wgpu::TextureDescriptor {
                size: wgpu::Extent3d {
                    width,
                    height,
                    depth_or_array_layers,
                },
                mip_level_count: mips,
                sample_count: samples,
                dimension,
                format,
                usage: wgpu::TextureUsages::TEXTURE_BINDING | attachment,
                ..rig::square(label, 1)
            })
        },
    );
    let report = rig.report();
    for (label, .., bytes) in cases {
        let texture = report.resource(label);
        assert_eq!(number(&texture["bytes"]), bytes, "{label}");
        let drivers = number(&texture["allocated_bytes"]);
        assert!(
            (bytes..bytes * 5 / 4).contains(&drivers),
            "{label}: {drivers} for {bytes}"
        );
    }
    assert_eq!(
        report.resource("layers")["shape"],
        "256x256 R16Float, 6 layers, 2 mips"
    );

    let view = textures[0].create_view(&Default::default());
    drop(textures);
    assert!(
        rig.report().resource("plain")["held_by"]
            .as_str()
            .unwrap()
            .starts_with("a view from")
    );
    drop(view);
    assert_eq!(rig.live_and_retained(), (0, 0));
}

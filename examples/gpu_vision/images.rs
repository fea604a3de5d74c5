//! Batches of grey images, from PNG files and to them.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};

use memprof::manage::{Element, Shape};

/// What every GPU can bind at once.
const MAX_BATCH_BYTES: u64 = 128 << 20;

/// Images of one size, one after another, from 0 for black to 1 for white.
#[derive(Clone)]
pub struct Batch {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<f32>,
}

impl Batch {
    pub fn count(&self) -> usize {
        self.pixels.len() / (self.width * self.height)
    }

    pub fn shape(&self) -> Shape {
        Shape::new([self.count(), self.height, self.width], Element::F32)
    }
}

/// Neighbours of one size share a batch. Without files, there are four generated images.
pub fn load(files: &[PathBuf]) -> Result<Vec<Batch>, Box<dyn Error>> {
    let mut images = Vec::new();
    for file in files {
        images.push(read(file).map_err(|error| format!("{}: {error}", file.display()))?);
    }
    if files.is_empty() {
        images.extend((1..=4).map(rings));
    }
    let mut batches = Vec::new();
    for alike in images.chunk_by(|a, b| (a.width, a.height) == (b.width, b.height)) {
        for images in
            memprof::manage::batches(alike, MAX_BATCH_BYTES, |it| size_of_val(&*it.pixels) as u64)
        {
            let images = images.map_err(|error| format!("an image is too large: {error}"))?;
            let pixels = images
                .iter()
                .map(|image| &*image.pixels)
                .collect::<Vec<_>>()
                .concat();
            batches.push(Batch {
                pixels,
                ..*images[0]
            });
        }
    }
    Ok(batches)
}

fn rings(spacing: usize) -> Batch {
    let (width, height) = (200, 150);
    let pixel = |at: usize| {
        let distance = ((at % width) as f32 - 80.0).hypot((at / width) as f32 - 60.0);
        (distance as usize / (6 * spacing) % 2) as f32
    };
    let pixels = (0..width * height).map(pixel).collect();
    Batch {
        width,
        height,
        pixels,
    }
}

fn read(file: &Path) -> Result<Batch, Box<dyn Error>> {
    let mut decoder = png::Decoder::new(BufReader::new(File::open(file)?));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let frame = reader.next_frame(&mut bytes)?;
    let grey = |samples: &[u8]| match *samples {
        [red, green, blue, ..] => {
            0.299 * f32::from(red) + 0.587 * f32::from(green) + 0.114 * f32::from(blue)
        }
        _ => f32::from(samples[0]),
    };
    let samples = bytes[..frame.buffer_size()].chunks(frame.color_type.samples());
    Ok(Batch {
        width: frame.width as usize,
        height: frame.height as usize,
        pixels: samples.map(|it| grey(it) / 255.0).collect(),
    })
}

/// Writes `edges-1.png` and so on, in the order of the inputs.
pub fn save(batches: &[Batch], folder: &Path) -> Result<(), Box<dyn Error>> {
    fs::create_dir_all(folder)?;
    let images = batches.iter().flat_map(|it| {
        it.pixels
            .chunks(it.width * it.height)
            .map(move |image| (it, image))
    });
    for (number, (batch, image)) in (1..).zip(images) {
        let file = BufWriter::new(File::create(folder.join(format!("edges-{number}.png")))?);
        let mut encoder = png::Encoder::new(file, batch.width as u32, batch.height as u32);
        encoder.set_color(png::ColorType::Grayscale);
        let bytes: Vec<_> = image.iter().map(|pixel| (pixel * 255.0) as u8).collect();
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&bytes)?;
        writer.finish()?;
    }
    Ok(())
}

pub fn checksum(batches: &[Batch]) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    batches
        .iter()
        .for_each(|batch| sum.update(bytemuck::cast_slice(&batch.pixels)));
    sum.finalize()
}

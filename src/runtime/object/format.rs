//! Image formats: which exist, which we offer, and the bits of a fill colour.
//!
//! Kernels convert texels themselves where the hardware cannot, so every device offers the same formats.

use rustc_apfloat::{Float, FloatConvert, ieee};
use smallvec::SmallVec;

use crate::compiler::{ImageShape, ImageStorage, ImageTraits};
use crate::runtime::error::{Error, Result};
use crate::vulkan::Encoding;

macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident: $($variant:ident = $value:literal),*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name { $(#[doc = concat!("The value ", stringify!($value), " in C.")] $variant = $value),* }

        impl $name {
            const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

numbered! {
    /// The channels of an image, in the order in which they are stored: a `cl_channel_order`.
    ChannelOrder: R = 0x10b0, A = 0x10b1, Rg = 0x10b2, Ra = 0x10b3, Rgb = 0x10b4, Rgba = 0x10b5, Bgra = 0x10b6,
    Argb = 0x10b7, Intensity = 0x10b8, Luminance = 0x10b9, Rx = 0x10ba, Rgx = 0x10bb, Rgbx = 0x10bc,
    Depth = 0x10bd, Srgb = 0x10bf, Srgbx = 0x10c0, Srgba = 0x10c1, Sbgra = 0x10c2, Abgr = 0x10c3
}

numbered! {
    /// How each channel of an image is stored: a `cl_channel_type`.
    ChannelType: Snorm8 = 0x10d0, Snorm16 = 0x10d1, Unorm8 = 0x10d2, Unorm16 = 0x10d3, Unorm565 = 0x10d4,
    Unorm555 = 0x10d5, Unorm101010 = 0x10d6, Int8 = 0x10d7, Int16 = 0x10d8, Int32 = 0x10d9, Uint8 = 0x10da,
    Uint16 = 0x10db, Uint32 = 0x10dc, Half = 0x10dd, Float = 0x10de, Unorm1010102 = 0x10e0
}

use ChannelOrder::*;
use ChannelType::*;

impl ChannelOrder {
    /// For each stored channel, its place in RGBA.
    fn channels(self) -> &'static [usize] {
        match self {
            R | Intensity | Luminance | Depth => &[0],
            A => &[3],
            Rg | Rx => &[0, 1],
            Ra => &[0, 3],
            Rgb | Rgx | Srgb => &[0, 1, 2],
            Rgba | Rgbx | Srgbx | Srgba => &[0, 1, 2, 3],
            Bgra | Sbgra => &[2, 1, 0, 3],
            Argb => &[3, 0, 1, 2],
            Abgr => &[3, 2, 1, 0],
        }
    }

    /// The order that stores channels in the same way, with no sRGB curve and no depth meaning.
    pub(crate) fn plain(self) -> Self {
        match self {
            Srgba => Rgba,
            Sbgra => Bgra,
            Depth => R,
            other => other,
        }
    }
}

impl ChannelType {
    /// The first bit and the width of a stored channel.
    fn field(self, channel: u32) -> (u32, u32) {
        let packed = |fields: [_; 4]| fields[channel as usize];
        match self {
            Snorm8 | Unorm8 | Int8 | Uint8 => (8 * channel, 8),
            Snorm16 | Unorm16 | Int16 | Uint16 | Half => (16 * channel, 16),
            Int32 | Uint32 | Float => (32 * channel, 32),
            Unorm565 => packed([(11, 5), (5, 6), (0, 5), (0, 0)]),
            Unorm555 => packed([(10, 5), (5, 5), (0, 5), (0, 0)]),
            Unorm101010 => packed([(20, 10), (10, 10), (0, 10), (0, 0)]),
            Unorm1010102 => packed([(22, 10), (12, 10), (2, 10), (0, 2)]),
        }
    }

    /// Signed normalized channels have none: NVIDIA filters them more coarsely than OpenCL allows.
    fn encoding(self) -> Option<Encoding> {
        Some(match self {
            Unorm8 => Encoding::Unorm8,
            Unorm16 => Encoding::Unorm16,
            Half => Encoding::Half,
            Float => Encoding::Float,
            _ => return None,
        })
    }
}

/// A format that the specification defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFormat {
    pub order: ChannelOrder,
    pub channel_type: ChannelType,
}

impl ImageFormat {
    pub fn new(order: u32, channel_type: u32) -> Result<Self> {
        let named =
            |format: &Self| (format.order as u32, format.channel_type as u32) == (order, channel_type);
        Self::all().find(named).ok_or(Error::ImageFormat { order, channel_type })
    }

    fn all() -> impl Iterator<Item = Self> {
        let pairs = ChannelOrder::ALL.iter().flat_map(|&order| {
            ChannelType::ALL.iter().map(move |&channel_type| Self { order, channel_type })
        });
        pairs.filter(|&Self { order, channel_type }| match (order, channel_type) {
            (_, Unorm565 | Unorm555 | Unorm101010) => matches!(order, Rgb | Rgbx),
            (_, Unorm1010102) => order == Rgba,
            (Rgb | Rgbx, _) => false,
            (Intensity | Luminance, _) => {
                matches!(channel_type, Unorm8 | Unorm16 | Snorm8 | Snorm16 | Half | Float)
            }
            (Depth, _) => matches!(channel_type, Unorm16 | Float),
            (Srgb | Srgbx | Srgba | Sbgra, _) => channel_type == Unorm8,
            (Bgra | Argb | Abgr, _) => channel_type.field(0).1 == 8,
            _ => true,
        })
    }

    /// The formats that images of this shape can have, for every kind of access.
    pub fn offered(shape: ImageShape) -> impl Iterator<Item = Self> {
        Self::all().filter(move |format| match format.order {
            Rx | Rgx | Rgbx | Srgb | Srgbx => false,
            Depth => matches!(shape, ImageShape::D2 | ImageShape::D2Array),
            _ => true,
        })
    }

    /// Bytes in a texel.
    pub fn texel_size(self) -> u64 {
        match self.channel_type {
            Unorm565 | Unorm555 => 2,
            Unorm101010 | Unorm1010102 => 4,
            other => u64::from(other.field(0).1 / 8) * self.order.channels().len() as u64,
        }
    }

    /// The channels as hardware could decode them, leaving aside any sRGB curve.
    pub(crate) fn hardware_channels(self) -> Option<(Encoding, u8)> {
        Some((self.channel_type.encoding()?, self.order.channels().len() as u8))
    }

    fn is_srgb(self) -> bool {
        matches!(self.order, Srgba | Sbgra)
    }

    /// What the compiler is told of an image in this format, when `storage` is the most that its memory offers.
    pub(crate) fn traits(self, storage: ImageStorage) -> ImageTraits {
        let storage = if self.is_srgb() { storage.min(ImageStorage::Raw) } else { storage };
        ImageTraits {
            order: self.order as u8,
            channel_type: self.channel_type as u8,
            texel_size: self.texel_size() as u8,
            storage,
        }
    }

    /// The texel for the bits of four floats or integers, as a kernel would write it.
    pub(crate) fn pack(self, rgba: [u32; 4]) -> SmallVec<[u8; 16]> {
        let mut texel = 0u128;
        for (channel, &source) in (0..).zip(self.order.channels()) {
            let ((start, width), bits) = (self.channel_type.field(channel), rgba[source]);
            let (mask, mut value) = (u32::MAX >> (32 - width), f32::from_bits(bits));
            if self.is_srgb() && source < 3 {
                value =
                    if value < 0.003_130_8 { value * 12.92 } else { 1.055 * value.powf(1.0 / 2.4) - 0.055 };
            }
            // A NaN becomes zero in the cast.
            let normalized = |least: f32, largest: u32| {
                (value.clamp(least, 1.0) * largest as f32).round_ties_even() as i32 as u32
            };
            let code = match self.channel_type {
                Float => bits,
                Half => {
                    let half: ieee::Half = ieee::Single::from_bits(bits.into()).convert(&mut false).value;
                    half.to_bits() as u32
                }
                Int8 | Int16 | Int32 => {
                    (bits as i32).clamp(-((mask >> 1) as i32) - 1, (mask >> 1) as i32) as u32
                }
                Uint8 | Uint16 | Uint32 => bits.min(mask),
                Snorm8 | Snorm16 => normalized(-1.0, mask >> 1),
                Unorm8 | Unorm16 | Unorm565 | Unorm555 | Unorm101010 | Unorm1010102 => normalized(0.0, mask),
            };
            texel |= u128::from(code & mask) << start;
        }
        texel.to_le_bytes()[..self.texel_size() as usize].into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_are_packed() {
        let pack = |order, channel_type, colour: [f32; 4]| {
            ImageFormat { order, channel_type }.pack(colour.map(f32::to_bits)).to_vec()
        };
        assert_eq!(pack(Bgra, Unorm8, [1.0, 0.5, -3.0, f32::NAN]), [0, 128, 255, 0]);
        assert_eq!(pack(Rgb, Unorm565, [1.0, 0.0, 1.0, 1.0]), 0xf81f_u16.to_le_bytes());
        assert_eq!(pack(Ra, Half, [1.0, 9.0, 9.0, -2.0]), [0x00, 0x3c, 0x00, 0xc0]);
        assert_eq!(pack(Srgba, Unorm8, [0.5, 0.0, 1.0, 0.5]), [188, 0, 255, 128]);
        let integers = [300, -300i32 as u32, 5, 0];
        assert_eq!(ImageFormat { order: Rg, channel_type: Int8 }.pack(integers)[..], [127, 128]);
    }

    #[test]
    fn offered_texels_have_a_raw_format() {
        assert!(
            ImageFormat::offered(ImageShape::D2)
                .all(|format| matches!(format.texel_size(), 1 | 2 | 4 | 8 | 16))
        );
    }
}

//! Reads a setting's value from its text. An error says what is wrong with that.

use std::path::PathBuf;
use std::time::Duration;

use log::LevelFilter;

use super::masks::{self, Abilities, Ceilings, Mask};
use super::values::{Injected, LaneCounts, Moment, VariantMode, VendorId};
use crate::compiler::{CallForm, Features, Quirks};

type Parsed<T> = Result<T, String>;

pub fn level(text: &str) -> Parsed<LevelFilter> {
    match text {
        "1" => Ok(LevelFilter::Info),
        "0" => Ok(LevelFilter::Off),
        _ => text.parse().map_err(|_| "expected off, error, warn, info or debug".into()),
    }
}

pub fn version(text: &str) -> Parsed<u32> {
    match text {
        "3.0" => Ok(300),
        "3.1" => Ok(310),
        _ => Err("expected 3.0 or 3.1".into()),
    }
}

pub fn call_form(text: &str) -> Parsed<Option<CallForm>> {
    match text {
        "" => Ok(None),
        "vulkan" => Ok(Some(CallForm::Vulkan)),
        "shared" => Ok(Some(CallForm::Shared)),
        _ => Err("expected vulkan or shared".into()),
    }
}

pub fn vendor(text: &str) -> Parsed<Option<u32>> {
    let id = match text.to_lowercase().as_str() {
        "" => return Ok(None),
        "amd" => Ok(0x1002),
        "intel" => Ok(0x8086),
        "nvidia" => Ok(0x10de),
        number => number.strip_prefix("0x").map_or(number.parse(), |digits| u32::from_str_radix(digits, 16)),
    };
    id.map(Some).map_err(|_| "expected amd, intel, nvidia or a number".into())
}

pub fn vendor_id(text: &str) -> Parsed<Option<VendorId>> {
    if text == "hardware" { Ok(Some(VendorId::Hardware)) } else { Ok(vendor(text)?.map(VendorId::Chosen)) }
}

pub fn flag(text: &str) -> Parsed<bool> {
    match text {
        "1" | "true" => Ok(true),
        "0" | "false" => Ok(false),
        _ => Err("expected 0 or 1".into()),
    }
}

pub fn variant_mode(text: &str) -> Parsed<VariantMode> {
    match (text, flag(text)) {
        ("force", _) => Ok(VariantMode::Forced),
        (_, Ok(true)) => Ok(VariantMode::On),
        (_, Ok(false)) => Ok(VariantMode::Off),
        _ => Err("expected 0, 1 or force".into()),
    }
}

pub fn list(text: &str) -> Parsed<Vec<String>> {
    Ok(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect())
}

pub fn path(text: &str) -> Parsed<Option<PathBuf>> {
    Ok((!text.is_empty()).then(|| text.into()))
}

fn size(text: &str) -> Parsed<u64> {
    let (digits, unit) = [('K', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)]
        .into_iter()
        .find_map(|(suffix, unit)| Some((text.strip_suffix([suffix, suffix.to_ascii_lowercase()])?, unit)))
        .unwrap_or((text, 1));
    let count = digits.parse::<u64>().ok().and_then(|count| count.checked_mul(unit));
    count
        .filter(|&count| count > 0)
        .ok_or_else(|| format!("`{text}` is not a positive number such as 64 or 2G"))
}

pub fn size_or_zero(text: &str) -> Parsed<u64> {
    if text == "0" { Ok(0) } else { size(text) }
}

pub fn optional_size(text: &str) -> Parsed<Option<u64>> {
    (!text.is_empty()).then(|| size(text)).transpose()
}

pub fn printf_size(text: &str) -> Parsed<u32> {
    let bytes = size(text)?;
    if bytes > 1 << 30 { Err("the most is 1G".into()) } else { Ok(bytes.next_multiple_of(16) as u32) }
}

pub fn mask(text: &str) -> Parsed<Mask> {
    let mut mask =
        Mask { features: Features::empty(), abilities: Abilities::empty(), ceilings: Ceilings::NONE };
    for name in list(text)? {
        let upper = name.to_uppercase();
        match (Features::from_name(&upper), Abilities::from_name(&upper)) {
            (Some(feature), _) => mask.features |= feature,
            (_, Some(ability)) => mask.abilities |= ability,
            _ => {
                let model =
                    masks::named(&name).ok_or_else(|| format!("`{name}` is not one of {}", maskable()))?;
                mask.features |= model.features;
                mask.abilities |= model.abilities;
                mask.ceilings = mask.ceilings.and(model.ceilings);
            }
        }
    }
    Ok(mask)
}

pub fn quirks(text: &str) -> Parsed<Quirks> {
    let quirk = |name: &String| {
        Quirks::from_name(&name.to_uppercase())
            .ok_or_else(|| format!("`{name}` is not one of {}", quirk_names()))
    };
    list(text)?.iter().map(quirk).collect()
}

pub fn quirk_names() -> String {
    let names: Vec<_> =
        Quirks::all().iter_names().map(|(name, _)| format!("`{}`", name.to_lowercase())).collect();
    names.join(", ")
}

pub fn maskable() -> String {
    let features = Features::all().iter_names().map(|(name, _)| name);
    let abilities = Abilities::all().iter_names().map(|(name, _)| name);
    features
        .chain(abilities)
        .chain(masks::names())
        .map(|name| format!("`{}`", name.to_lowercase()))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn lane_counts(text: &str) -> Parsed<Option<LaneCounts>> {
    if text.is_empty() {
        return Ok(None);
    }
    let (compute, copy) = text.split_once('+').unwrap_or((text, "0"));
    match (compute.parse(), copy.parse()) {
        (Ok(compute @ 1..), Ok(copy))
            if compute <= LaneCounts::MOST.compute && copy <= LaneCounts::MOST.copy =>
        {
            Ok(Some(LaneCounts { compute, copy }))
        }
        _ => Err("expected lane counts from 1 to 5+2".into()),
    }
}

pub fn optional_milliseconds(text: &str) -> Parsed<Option<Duration>> {
    (!text.is_empty()).then(|| size_or_zero(text).map(Duration::from_millis)).transpose()
}

pub fn microseconds(text: &str) -> Parsed<Duration> {
    size_or_zero(text).map(Duration::from_micros)
}

fn assignment(text: &str) -> Parsed<(&str, &str)> {
    text.split_once('=').ok_or_else(|| format!("`{text}` is not NAME=VALUE"))
}

pub fn ceilings(text: &str) -> Parsed<Ceilings> {
    let mut all = Ceilings::NONE;
    for item in list(text)? {
        let (name, value) = assignment(&item)?;
        let bytes = size(value)?;
        let value = bytes.try_into().unwrap_or(u32::MAX);
        match name {
            "group_count" => all.group_count = value,
            "group_size" => all.group_size = value,
            "local_memory" => all.local_memory = value,
            "read_images" => all.read_images = value,
            "write_images" => all.write_images = value,
            "image_side" => all.image_side = value,
            "volume_side" => all.volume_side = value,
            "storage_buffers" => all.storage_buffers = value,
            "storage_range" => all.storage_range = value,
            "allocations" => all.allocations = value,
            "heap" => all.heap = bytes,
            "push_constants" if value >= 8 => all.push_constants = value & !3,
            "push_constants" => return Err("push constants must hold an 8-byte address".into()),
            _ => {
                return Err(format!(
                    "`{name}` is not group_count, group_size, push_constants, local_memory, read_images, write_images, \
                     image_side, volume_side, storage_buffers, storage_range, allocations or heap"
                ));
            }
        }
    }
    Ok(all)
}

pub fn faults(text: &str) -> Parsed<Vec<(Injected, Moment)>> {
    list(text)?.iter().map(|item| fault(item)).collect()
}

fn fault(text: &str) -> Parsed<(Injected, Moment)> {
    let (name, value) = assignment(text)?;
    let Some(&(_, kind)) = Injected::NAMES.iter().find(|(known, _)| *known == name) else {
        return Err(format!("`{name}` is not one of {}", Injected::NAMES.map(|(known, _)| known).join(", ")));
    };
    match value.strip_prefix('/') {
        Some(period) => Ok((kind, Moment::Every(size(period)?))),
        None => Ok((kind, Moment::Once(size(value)?))),
    }
}

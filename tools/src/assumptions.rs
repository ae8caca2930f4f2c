//! A variant's assumptions as words, for `vulcl compile --assume` and the file tests of passes.

use anyhow::{Context, Result, bail};
use vulcl::compiler::{ArgAssumption, Assumptions, Facts};

/// The forms of a word.
pub const FORMS: &str = "usual (all of the next six), distinct-buffers, aligned-buffers, small-buffers, small-ids, \
    one-dispatch, unpadded, axes=N, local=XxYxZ, global=XxYxZ, coarsen=N, interleave, argN=VALUE, argN%FACTOR";

pub fn parse<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<Assumptions> {
    let mut assumptions = Assumptions::default();
    for word in words {
        add(&mut assumptions, word)
            .with_context(|| format!("cannot assume '{word}'; the forms are {FORMS}"))?;
    }
    Ok(assumptions)
}

fn add(assumptions: &mut Assumptions, word: &str) -> Result<()> {
    match (word.split_once('='), word.split_once('%')) {
        (Some(("axes", count)), _) => assumptions.used_axes = Some(count.parse()?),
        (Some(("local", size)), _) => assumptions.local_size = Some(sides(size)?),
        (Some(("global", size)), _) => assumptions.global_size = Some(sides(size)?),
        (Some(("coarsen", factor)), _) => assumptions.coarsening = Some(power_of_two(factor)?),
        (Some((name, value)), _) => {
            assumptions.assume(argument_index(name)?, ArgAssumption::Value(value.parse::<i64>()? as u64))
        }
        (_, Some((name, factor))) => {
            assumptions.assume(argument_index(name)?, ArgAssumption::MultipleOf(power_of_two(factor)?))
        }
        _ if word == "interleave" => assumptions.interleaves_groups = true,
        _ if word == "usual" => assumptions.facts = Facts::all(),
        _ => {
            assumptions.facts |=
                Facts::from_name(&word.to_uppercase().replace('-', "_")).context("no such fact")?
        }
    }
    Ok(())
}

fn argument_index(name: &str) -> Result<usize> {
    Ok(name.strip_prefix("arg").context("no such name")?.parse()?)
}

fn power_of_two(text: &str) -> Result<u32> {
    match text.parse::<u32>()? {
        number if number.is_power_of_two() && number <= 64 => Ok(number),
        number => bail!("{number} is no power of two up to 64"),
    }
}

/// Sides that are left out are 1.
pub fn sides(text: &str) -> Result<[u32; 3]> {
    let mut sides = [1; 3];
    for (axis, side) in text.split('x').enumerate() {
        *sides.get_mut(axis).context("there are three axes")? = side.parse::<std::num::NonZeroU32>()?.get();
    }
    Ok(sides)
}

//! Shapes, and the sizes that follow from them.

use std::fmt;

use memprof_runtime::internal;

use super::{Element, Error};

/// The dimensions and the element type of a tensor or an image.
///
/// ```
/// use memprof::manage::{Element, Shape};
///
/// let image = Shape::new([3, 224, 224], Element::F32);
/// assert_eq!(image.bytes(), Ok(602_112));
/// assert_eq!(image.to_string(), "3x224x224 f32");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    dimensions: Box<[usize]>,
    pub(super) element: Element,
}

impl Shape {
    /// With no dimensions it is one element.
    pub fn new(dimensions: impl AsRef<[usize]>, element: Element) -> Self {
        let dimensions = dimensions.as_ref();
        Self {
            dimensions: internal(|| dimensions.into()),
            element,
        }
    }

    /// The size of its elements, packed.
    pub fn bytes(&self) -> Result<u64, Error> {
        if self.dimensions.contains(&0) {
            return Ok(0);
        }
        let mut lengths = self.dimensions.iter().map(|&length| length as u64);
        let bytes = lengths.try_fold(self.element.bytes(), u64::checked_mul);
        bytes.ok_or(Error::Overflow)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, length) in self.dimensions.iter().enumerate() {
            let next = if at + 1 < self.dimensions.len() {
                'x'
            } else {
                ' '
            };
            write!(f, "{length}{next}")?;
        }
        write!(f, "{}", self.element)
    }
}

/// How many items fit in a budget by arithmetic alone: `fixed` is held once, and `per_item` for
/// each. It knows of no temporary that you leave out; a [`Planner`](super::Planner) measures.
///
/// ```
/// use memprof::manage::{Element, Shape, estimate_batch};
///
/// let weights = Shape::new([1000, 1000], Element::F16);
/// let image = Shape::new([3, 100, 100], Element::F32);
/// assert_eq!(estimate_batch(8_000_000, &[weights], &[image]), Ok(50));
/// ```
pub fn estimate_batch(
    budget_bytes: u64,
    fixed: &[Shape],
    per_item: &[Shape],
) -> Result<usize, Error> {
    let add = |sum: u64, shape: &Shape| sum.checked_add(shape.bytes()?).ok_or(Error::Overflow);
    let (fixed, item) = (
        fixed.iter().try_fold(0, add)?,
        per_item.iter().try_fold(0, add)?,
    );
    let one = fixed.checked_add(item).ok_or(Error::Overflow)?;
    if item == 0 {
        return Err(Error::CannotPlan(
            "the shapes of an item have no bytes".into(),
        ));
    } else if one > budget_bytes {
        return Err(Error::NothingFits {
            domain: None,
            bytes: one,
            allowed_bytes: budget_bytes,
        });
    }
    Ok(((budget_bytes - fixed) / item)
        .try_into()
        .unwrap_or(usize::MAX))
}

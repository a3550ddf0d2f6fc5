//! A run's units, in the order of its plan.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

use super::unit::{Phase, Unit};

/// A list of units, with the look-ups that several rules share.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Units(Vec<Unit>);

impl Units {
    pub fn in_phase(&self, phase: Phase) -> impl Iterator<Item = &Unit> {
        self.iter().filter(move |unit| unit.phase == phase)
    }

    /// Past their start and not over, whatever their rows say.
    pub fn open(&self) -> impl Iterator<Item = &Unit> {
        self.iter().filter(|unit| unit.phase.is_open())
    }

    pub fn under_way(&self) -> impl Iterator<Item = &Unit> {
        self.iter().filter(|unit| unit.is_under_way())
    }

    pub fn find(&self, id: &str) -> Option<&Unit> {
        self.iter().find(|unit| unit.card.id.is(id))
    }

    pub fn find_mut(&mut self, id: &str) -> Option<&mut Unit> {
        self.iter_mut().find(|unit| unit.card.id.is(id))
    }
}

impl Deref for Units {
    type Target = Vec<Unit>;

    fn deref(&self) -> &Vec<Unit> {
        &self.0
    }
}

impl DerefMut for Units {
    fn deref_mut(&mut self) -> &mut Vec<Unit> {
        &mut self.0
    }
}

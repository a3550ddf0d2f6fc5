//! A run's units, in order. They are most of its state and a command seldom needs two of them, so
//! each is parsed when it is first asked for, and encoded again only if it has changed.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;

use super::{Phase, Unit};
use crate::model::Time;

/// Whoever deserialises this must know that each text is a whole unit.
#[derive(Debug, Clone, Default)]
pub struct Units(Vec<Arc<Slot>>);

/// Holds the unit, its text, or both.
#[derive(Debug, Clone, Default)]
struct Slot {
    unit: OnceLock<Unit>,
    text: OnceLock<Box<RawValue>>,
    /// Of the text that was read, until the unit changes.
    glance: Option<Glance>,
}

/// Enough to pass a unit over without parsing it.
#[derive(Debug, Clone, Deserialize)]
struct Glance {
    card: Named,
    phase: Phase,
    ended: Option<Time>,
}

#[derive(Debug, Clone, Deserialize)]
struct Named {
    id: String,
}

impl Slot {
    fn unit(&self) -> &Unit {
        let parse = || serde_json::from_str(self.text.get()?.get()).ok();
        self.unit
            .get_or_init(|| parse().expect("state.json bears a seal, so Banyan wrote its units"))
    }

    fn unit_mut(self: &mut Arc<Self>) -> &mut Unit {
        *self = Self::of(self.unit().clone());
        Arc::make_mut(self).unit.get_mut().expect("it was just put there")
    }

    fn of(unit: Unit) -> Arc<Self> {
        Arc::new(Self { unit: unit.into(), ..Self::default() })
    }

    fn text(&self) -> serde_json::Result<&RawValue> {
        if let Some(text) = self.text.get() {
            return Ok(text);
        }
        let text = serde_json::value::to_raw_value(self.unit())?;
        Ok(self.text.get_or_init(|| text))
    }

    fn is(&self, id: &str) -> bool {
        let own =
            self.glance.as_ref().map_or_else(|| self.unit().card.id.as_str(), |it| &it.card.id);
        own.eq_ignore_ascii_case(id)
    }

    fn phase(&self) -> Phase {
        self.glance.as_ref().map_or_else(|| self.unit().phase, |it| it.phase)
    }

    fn ended(&self) -> Option<Time> {
        self.glance.as_ref().map_or_else(|| self.unit().ended, |it| it.ended)
    }
}

impl Units {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Unit> {
        self.those(|_| true)
    }

    fn those(&self, test: impl Fn(&Slot) -> bool) -> impl Iterator<Item = &Unit> {
        self.0.iter().filter(move |slot| test(slot)).map(|slot| slot.unit())
    }

    pub fn in_phase(&self, phase: Phase) -> impl Iterator<Item = &Unit> {
        self.those(move |slot| slot.phase() == phase)
    }

    /// Past their start and not over, whatever their rows say.
    pub fn open(&self) -> impl Iterator<Item = &Unit> {
        self.those(|slot| slot.phase().is_open())
    }

    pub fn under_way(&self) -> impl Iterator<Item = &Unit> {
        self.open().filter(|unit| unit.is_under_way())
    }

    pub fn any_under_way(&self) -> bool {
        self.under_way().next().is_some()
    }

    pub fn ended_after(&self, time: Option<Time>) -> impl Iterator<Item = &Unit> {
        self.those(move |slot| slot.ended() > time)
    }

    pub fn find(&self, id: &str) -> Option<&Unit> {
        self.0.iter().find(|slot| slot.is(id)).map(|slot| slot.unit())
    }

    pub fn find_mut(&mut self, id: &str) -> Option<&mut Unit> {
        self.0.iter_mut().find(|slot| slot.is(id)).map(Slot::unit_mut)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Unit> {
        self.0.iter_mut().map(Slot::unit_mut)
    }

    pub fn push(&mut self, unit: Unit) {
        self.0.push(Slot::of(unit));
    }

    pub fn retain(&mut self, keep: impl Fn(&Unit) -> bool) {
        self.0.retain(|slot| keep(slot.unit()));
    }

    /// Each unit that is not the one in its place in `old`, with that one.
    pub fn changed_from<'a>(
        &'a self,
        old: &'a Self,
    ) -> impl Iterator<Item = (&'a Unit, Option<&'a Unit>)> {
        let pairs = self.0.iter().enumerate().map(|(at, slot)| (slot, old.0.get(at)));
        pairs
            .filter(|(slot, was)| was.is_none_or(|was| !Arc::ptr_eq(slot, was)))
            .map(|(slot, was)| (slot.unit(), was.map(|was| was.unit())))
            .filter(|(unit, was)| Some(*unit) != *was)
    }
}

impl PartialEq for Units {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.changed_from(other).next().is_none()
    }
}

impl Serialize for Units {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let texts: serde_json::Result<Vec<_>> = self.0.iter().map(|slot| slot.text()).collect();
        texts.map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Units {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let slot = |text: Box<RawValue>| {
            let glance = serde_json::from_str(text.get()).ok();
            Arc::new(Slot { glance, text: text.into(), unit: OnceLock::new() })
        };
        Ok(Self(Vec::deserialize(deserializer)?.into_iter().map(slot).collect()))
    }
}

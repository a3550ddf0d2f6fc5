//! Reads the JUnit XML that the config's `test_report` names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use quick_xml::events::{BytesStart, Event};
use walkdir::WalkDir;

use super::results::Results;
use crate::fs;
use crate::git::stamp;
use crate::model::{Code, Error, Result};

/// The report's files before a command runs, so that an old one is never taken for its result.
pub(super) struct Reports {
    place: PathBuf,
    before: BTreeMap<PathBuf, String>,
}

impl Reports {
    /// `place` is a file, or a folder of `.xml` files.
    pub fn watch(place: PathBuf) -> Self {
        Self { before: stamps(&place), place }
    }

    /// `None` when the command wrote none.
    pub fn read(&self) -> Result<Option<Results>> {
        let mut all = None;
        for (path, stamp) in stamps(&self.place) {
            if self.before.get(&path) != Some(&stamp) {
                let results = parse(&fs::read_text(&path, 64 * fs::MIB)?).map_err(|cause| {
                    Error::new(Code::Io, format!("{} is not JUnit XML: {cause}", path.display()))
                        .hint("Have the test command write JUnit XML there, or correct test_report in .banyan/config.yaml.")
                })?;
                all = Some(results.and(all.unwrap_or_default()));
            }
        }
        Ok(all)
    }
}

fn stamps(place: &Path) -> BTreeMap<PathBuf, String> {
    let is_report = |file: &walkdir::DirEntry| {
        let is_xml = file.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("xml"));
        file.file_type().is_file() && (file.depth() == 0 || is_xml)
    };
    let files = WalkDir::new(place).into_iter().flatten().filter(is_report);
    files.filter_map(|file| Some((file.path().into(), stamp(&file.metadata().ok()?)))).collect()
}

pub(super) fn parse(xml: &str) -> Result<Results, String> {
    let (mut reader, mut results) = (quick_xml::Reader::from_str(xml), Results::default());
    reader.config_mut().expand_empty_elements = true;
    let (mut name, mut has_failed, mut is_skipped) = (String::new(), false, false);
    let (mut depth, mut has_suite) = (0_usize, false);
    loop {
        match reader.read_event().map_err(|cause| cause.to_string())? {
            Event::Start(tag) => {
                depth += 1;
                match &*tag.local_name().as_ref().to_ascii_lowercase() {
                    "testsuite" | "testsuites" => has_suite = true,
                    "testcase" => (name, has_failed, is_skipped) = (name_of(&tag), false, false),
                    "failure" | "error" => has_failed = true,
                    "skipped" => is_skipped = true,
                    _ => {}
                }
            }
            Event::End(tag) => {
                depth -= 1;
                match tag.local_name().as_ref().eq_ignore_ascii_case("testcase") {
                    true if is_skipped => results.skipped += 1,
                    true => results.name(&name, !has_failed),
                    false => {}
                }
            }
            Event::Eof if !has_suite => return Err("it has no <testsuite>".into()),
            Event::Eof if depth > 0 => return Err("it ends inside an element".into()),
            Event::Eof => break,
            _ => {}
        }
    }
    let failures = results.failed.len();
    Ok(Results { ran: results.passed.len() + failures, failures, ..results })
}

fn name_of(case: &BytesStart) -> String {
    let part = |key: &str| {
        let value = case.try_get_attribute(key).ok()??.value;
        let value = quick_xml::escape::unescape(&value).ok()?.into_owned();
        Some(value).filter(|value| !value.is_empty())
    };
    Vec::from_iter(["classname", "name"].into_iter().filter_map(part)).join(".")
}

//! Tells from a provider's own words whether waiting would help, and for how long.

use std::sync::LazyLock;

use chrono::{DateTime, Local, NaiveTime, TimeDelta, Utc};
use regex::Regex;

use super::{Outage, Stop};
use crate::model::{Error, Time};

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W*40[12]\b|(status|error):? \(?40[12]\b|authentication_error|unauthori[sz]ed|(invalid|incorrect|no|missing)[ _](x-)?api[ _-]key|token (has )?expired|not logged in|insufficient_quota|credit balance",
    )
});
static BUSY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W*(429|503|529)\b|(status|error):? \(?(429|503|529)\b|overloaded|rate[ _]?limit|usage[ _]limit|too many requests|resource[ _]exhausted|service unavailable|throttl",
    )
});
static UNREACHABLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\W*50[24]\b|(status|error):? \(?50[24]\b|connection (error|refused|reset)|fetch failed|network error|timed out|socket hang up|ECONN|ENOTFOUND|EAI_AGAIN|stream disconnected",
    )
});
static AFTER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?:again|retry|resets?)[ _-](?:in|after)(?:_seconds)?|requested)\W{1,4}((?:[0-9]+(?:\.[0-9]+)? ?(?:ms|h[a-z]*|m[a-z]*|s[a-z]*|d[a-z]*)? ?)+)"#,
    )
});
static AT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:resets?[ _]?(?:at)?|again at|until)\W{1,4}(?:([0-9]{10})\b|([0-9-]{10}T[0-9:.]+(?:Z|[+-][0-9:]+))|([0-9]{1,2})(:[0-9]{2})? ?([ap]m))",
    )
});

/// `error` is what a person is told, and `words` are the provider's.
pub fn classify(error: Error, words: &str) -> Stop {
    match words {
        _ if REFUSED.is_match(words) => Stop::Refused(error),
        _ if BUSY.is_match(words) => {
            Stop::Out(error, Outage::Busy(reset(words, crate::model::now())))
        }
        _ if UNREACHABLE.is_match(words) => Stop::Out(error, Outage::Unreachable),
        _ => Stop::Failed(error),
    }
}

/// The moment from which the provider says that it will answer again.
pub fn reset(words: &str, now: Time) -> Option<Time> {
    if let Some(found) = AFTER.captures(words) {
        let span = found[1].trim().to_lowercase();
        let unit = if span.ends_with(|c: char| c.is_ascii_digit()) { "s" } else { "" };
        let span = humantime::parse_duration(&format!("{span}{unit}")).ok()?;
        return now.checked_add_signed(TimeDelta::from_std(span).ok()?);
    }
    let found = AT.captures(words)?;
    let part = |at| found.get(at).map(|it| it.as_str());
    if let Some(epoch) = part(1) {
        return DateTime::from_timestamp(epoch.parse().ok()?, 0);
    }
    if let Some(stamp) = part(2) {
        return DateTime::parse_from_rfc3339(stamp).ok().map(|it| it.with_timezone(&Utc));
    }
    // A time of day is the user's own, and the next such.
    let clock = format!("{}{} {}", part(3)?, part(4).unwrap_or(":00"), part(5)?);
    let clock = NaiveTime::parse_from_str(&clock, "%I:%M %p").ok()?;
    let today = now.with_timezone(&Local).with_time(clock).earliest()?.with_timezone(&Utc);
    let is_past = today < now - TimeDelta::minutes(1);
    Some(today + TimeDelta::days(is_past.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_providers_words_say_whether_to_wait() {
        let kind = |words| match classify(Error::cancelled(), words) {
            Stop::Refused(_) => "refused",
            Stop::Out(_, Outage::Busy(_)) => "busy",
            Stop::Out(_, Outage::Unreachable) => "unreachable",
            _ => "failed",
        };
        for (words, expected) in [
            ("429 slow down", "busy"),
            (r#"529 {"type":"overloaded_error"}"#, "busy"),
            ("You have hit your usage limit.", "busy"),
            ("401 bad key", "refused"),
            (r#"429 {"code":"insufficient_quota"}"#, "refused"),
            ("Connection error.", "unreachable"),
            ("400 the prompt has 429 images", "failed"),
            ("500 oops", "failed"),
        ] {
            assert_eq!(kind(words), expected, "{words}");
        }
    }

    #[test]
    fn a_stated_reset_is_read_in_each_of_its_forms() {
        let now = DateTime::from_timestamp(1_800_000_000, 0).unwrap();
        let wait = |words| reset(words, now).map(|at| (at - now).num_seconds());
        for (words, seconds) in [
            ("Please try again in 6m30s.", 390),
            ("Try again in ~120 min.", 7200),
            ("retry after 20 seconds", 20),
            ("Retry-After: 45", 45),
            (r#"{"resets_in_seconds":90}"#, 90),
            (r#"{"resets_at":1800000600}"#, 600),
            ("The limit resets at 2027-01-15T09:00:00Z.", 3600),
        ] {
            assert_eq!(wait(words), Some(seconds), "{words}");
        }
        assert!(wait("Try again at 5:23 AM.").is_some_and(|it| (-60..86_400).contains(&it)));
        assert_eq!(wait("Try again later."), None);
    }
}

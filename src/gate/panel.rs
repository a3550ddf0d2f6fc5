//! Which reviewers a diff calls for, and how one that is too large for a prompt is shared out.

use super::pattern;
use super::security::Sensitive;

const RISKY: &str = r"(?im)^[+-].*(?:subprocess|child_process|os\.system|exec\.Command|Command::new|\b(?:eval|exec|popen)\s*\(|shell\s*=|pickle|yaml\.load|innerHTML|\bunsafe\b|password|secret|api[_-]?key|bearer|\bcookie|\bhmac|\bcrypt|\bchmod|\b(?:select .* from|insert into|delete from)\b)";
const DATA_FILE: &str = r"(?i)migrat|schema|openapi|swagger|(?:^|/)(?:api|models?)[/.]|\.(?:sql|proto|graphql|avsc|d\.ts|pyi)$";
/// A public declaration that is changed or removed, or a change to how data is stored.
const DATA_LINE: &str = r"(?m)^-\s*(?:pub |export |public |(?:async )?def [a-z]|class [A-Z]|func (?:\(.*\) )?[A-Z])|^[+-].*(?i:serde|serializ|json\.(?:dump|marshal)|(?:create|alter|drop) table)";

/// The built-in reviewers that sit on this diff.
pub fn called_for(paths: &[String], patch: &str, sensitive: &Sensitive) -> Vec<&'static str> {
    let is_risky =
        paths.iter().any(|path| sensitive.class(path).is_some()) || pattern(RISKY).is_match(patch);
    let data_file = pattern(DATA_FILE);
    let has_data =
        paths.iter().any(|path| data_file.is_match(path)) || pattern(DATA_LINE).is_match(patch);
    let seats = [
        ("correctness", true),
        ("tests", true),
        ("security", is_risky),
        ("data-and-interfaces", has_data),
    ];
    seats.into_iter().filter_map(|(name, sits)| sits.then_some(name)).collect()
}

/// Parts of at most `most` bytes, which together hold every byte. A part ends between files where it
/// can, and one that begins inside a file says which.
pub fn split(patch: &str, most: usize) -> Vec<String> {
    const FILE: &str = "\ndiff --git ";
    let (mut parts, mut from) = (Vec::new(), 0);
    while from < patch.len() || parts.is_empty() {
        let rest = &patch[from..];
        let file = patch[..from].rfind(&FILE[1..]).filter(|_| !rest.starts_with(&FILE[1..]));
        let name =
            file.and_then(|at| patch[at..].lines().next()).filter(|line| line.len() < most / 2);
        let heading = name.map(|line| format!("{line} (continued)\n")).unwrap_or_default();
        let room =
            (0..=most - heading.len()).rfind(|&at| rest.is_char_boundary(at)).unwrap_or(rest.len());
        let seam = [FILE, "\n@@ ", "\n"]
            .iter()
            .find_map(|seam| rest[..room].rfind(seam).filter(|&at| at > room / 4));
        let length = if room == rest.len() { room } else { seam.map_or(room, |at| at + 1) };
        parts.push(heading + &rest[..length]);
        from += length;
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_loses_no_byte_and_names_each_file() {
        let file = |name: &str, body: String| {
            format!("diff --git a/{name} b/{name}\n@@ -0,0 +1 @@\n{body}")
        };
        let patch = file("a", "+é\n".repeat(300))
            + &file("b", format!("+{}\n", "ü".repeat(900)))
            + &file("c", "+x\n".into());
        for most in [100, 333, 1000, 10_000] {
            let parts = split(&patch, most);
            assert!(
                parts.iter().all(|part| part.len() <= most && part.starts_with("diff --git a/"))
            );
            let bodies = parts
                .iter()
                .map(|part| part.split_once(" (continued)\n").map_or(&**part, |it| it.1));
            assert_eq!(String::from_iter(bodies), patch);
        }
    }

    #[test]
    fn a_specialist_joins_when_the_diff_calls_for_one() {
        let sensitive = Sensitive { also: Default::default(), except: Default::default() };
        for (path, line, joined) in [
            ("src/mul.py", "+def mul(a, b):", &[][..]),
            ("src/login.py", "+x = 1", &["security"]),
            ("src/a.py", "+subprocess.run(line, shell=True)", &["security"]),
            ("src/a.rs", "-pub fn mul(a: u8)", &["data-and-interfaces"]),
            ("db/migrations/1.sql", "+x", &["security", "data-and-interfaces"]),
        ] {
            assert_eq!(called_for(&[path.into()], line, &sensitive)[2..], *joined, "{path}");
        }
    }
}

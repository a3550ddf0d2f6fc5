//! What is shipped: the crate's archive, its manifests and the lock files.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::*;

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(PROJECT).join(path)).unwrap()
}

#[test]
fn the_archive_holds_every_file_that_the_binary_is_built_from() {
    let list = ["package", "--list", "--allow-dirty", "--locked", "--offline"];
    let listed = Command::new(env!("CARGO")).args(list).current_dir(PROJECT).output().unwrap();
    assert!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
    let listed = String::from_utf8(listed.stdout).unwrap();
    let top = Path::new(PROJECT).canonicalize().unwrap();
    let packed: BTreeSet<_> = listed.lines().map(|path| top.join(path)).collect();

    // The compiler notes each file that it read, embedded ones too, beside the library.
    let deps = fs::read_dir(Path::new(BANYAN).with_file_name("deps")).unwrap();
    let notes = deps
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.file_name().unwrap().to_string_lossy().starts_with("banyan-"))
        .filter(|path| path.extension().is_some_and(|extension| extension == "d"))
        .map(|path| {
            (path.metadata().unwrap().modified().unwrap(), fs::read_to_string(path).unwrap())
        })
        .filter(|(_, note)| note.contains(".rlib:") && note.contains("\nsrc/lib.rs:"));
    let (_, note) = notes.max().expect("the compiler left no list of the library's files");
    let inputs =
        note.lines().filter_map(|line| top.join(line.strip_suffix(':')?).canonicalize().ok());
    let inputs: BTreeSet<_> = inputs.collect();

    assert!(inputs.contains(&top.join("plugin/skills/banyan-plan/SKILL.md")), "{inputs:#?}");
    let missing: Vec<_> = inputs.difference(&packed).collect();
    assert!(missing.is_empty(), "add these to `include` in Cargo.toml: {missing:#?}");
    for file in ["LICENSE", "README.md", "Cargo.lock", "man/banyan.1", "src/main.rs"] {
        assert!(packed.contains(&top.join(file)), "{file} is not in the archive");
    }
}

#[test]
fn the_plugin_has_the_licence_of_the_crate() {
    for path in ["plugin/package.json", "plugin/.claude-plugin/plugin.json"] {
        let manifest: Value = serde_json::from_str(&read(path)).unwrap();
        assert_eq!(manifest["license"], env!("CARGO_PKG_LICENSE"), "{path}");
    }
}

#[test]
fn the_lock_files_name_no_registry_but_the_public_ones() {
    let crates = read("Cargo.lock");
    let sources: BTreeSet<_> =
        crates.lines().filter_map(|line| line.strip_prefix("source = ")).collect();
    assert_eq!(sources, ["\"registry+https://github.com/rust-lang/crates.io-index\""].into());
    for path in
        ["package-lock.json", "scripts/pi/package-lock.json", "scripts/runners/package-lock.json"]
    {
        let lock: Value = serde_json::from_str(&read(path)).unwrap();
        for package in lock["packages"].as_object().unwrap().values() {
            let address = package["resolved"].as_str();
            let public =
                address.is_none_or(|address| address.starts_with("https://registry.npmjs.org/"));
            assert!(public, "{path} names {address:?}");
        }
    }
}

#[test]
fn a_release_archive_is_where_binstall_looks_for_it() {
    let (s, manifest) = (Sandbox::without_git(), read("Cargo.toml"));
    let filled = |key: &str| {
        let line = manifest.lines().find(|line| line.starts_with(key)).unwrap();
        let template = line.split('"').nth(1).unwrap().replace("{ bin }", "banyan");
        template.replace("{ version }", env!("CARGO_PKG_VERSION")).replace("{ target }", "any")
    };
    // A stand-in, because packing a debug build takes seconds.
    let binary = s.script("banyan", &format!("exec {BANYAN} \"$@\""));

    s.program(&format!("{PROJECT}/scripts/package"), &[&binary, "any"]).run().exits(0);

    s.program("tar", &["-xzf", filled("pkg-url").rsplit('/').next().unwrap()]).run().exits(0);
    let unpacked = s.path(filled("bin-dir"));
    s.program(unpacked.to_str().unwrap(), &["--version"]).run().exits(0).says("banyan");
}

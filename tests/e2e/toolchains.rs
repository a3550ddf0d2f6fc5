//! Worktrees of real Cargo, Go, npm and Python projects, with no config and no network. In each, the
//! unit's check fails on the checkout's code, so it can pass only by testing the worktree's.

use crate::support::*;

fn card(id: &str, files: &[&str], verify: Value) -> Value {
    with(unit(id, "mul"), json!({"files": files, "verify": verify}))
}

/// The run's builders each do `work` for their unit, and say that they are done.
fn builders(s: &Sandbox, work: impl Fn(&str) -> Reply + Send + Sync + 'static) {
    s.model.respond("builder", move |request| match request.is_prompt() {
        true => work(&request.prompt()),
        false => say("Done."),
    });
}

fn jobs(s: &Sandbox, units: &[Value]) -> Cmd {
    s.build(units, &["--jobs", "2"]).env("PATH", &TOOLCHAINS)
}

#[track_caller]
pub fn tool(s: &Sandbox, program: &str, args: &[&str]) -> Output {
    s.program(program, args).env("PATH", &TOOLCHAINS).run().exits(0)
}

/// Every file and link in a folder, with what it holds.
fn contents(s: &Sandbox, folder: &str) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let walk = walkdir::WalkDir::new(s.path(folder)).sort_by_file_name().into_iter();
    let paths = walk.map(|entry| entry.unwrap().into_path());
    let held = |path: &std::path::Path| match path.read_link() {
        Ok(target) => target.into_os_string().into_encoded_bytes(),
        Err(_) => std::fs::read(path).unwrap_or_default(),
    };
    let paths = paths.filter(|path| !path.iter().any(|part| part == "__pycache__"));
    paths.map(|path| (path.clone(), held(&path))).collect()
}

fn cargo_project() -> Sandbox {
    let s = Sandbox::new();
    s.write("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    s.write("src/main.rs", "fn main() { std::process::exit(1) }\n#[test]\nfn builds() {}\n");
    s.write(".gitignore", "/target\n");
    s.configure("test_command: [cargo, test]");
    tool(&s, "cargo", &["generate-lockfile", "--offline"]);
    s.commit("Use Cargo");
    s
}

#[test]
fn a_cargo_project_is_built_in_a_target_folder_of_its_own() {
    let s = cargo_project();
    let shared = s.outside("target");
    let mended = "fn main() {}\n#[test]\nfn builds() {}\n";
    builders(&s, move |_| write("src/main.rs", mended).and(bash("cargo build --release")));

    let units = [card("U1", &["src/main.rs"], json!([["cargo", "run"]]))];
    jobs(&s, &units).env("CARGO_TARGET_DIR", &shared).run().exits(0);

    assert_has(&s.model.last("builder").tool_results().concat(), "Finished");
    assert!(s.exists("../target/debug") && !s.exists("../target/release"));
    assert_eq!(s.git(&["status", "--porcelain"]), " M src/main.rs\n");
}

#[test]
fn a_go_module_is_tested_and_one_that_names_the_checkout_is_refused() {
    let s = Sandbox::new();
    s.write("go.mod", "module example.invalid/calc\n\ngo 1.21\n");
    s.write("main.go", "package main\n\nfunc main() { panic(0) }\n");
    s.write("lib/go.mod", "module example.invalid/lib\n\ngo 1.21\n");
    s.configure("test_command: [go, vet, .]");
    let replace = |to: &str| {
        tool(&s, "go", &["mod", "edit", &format!("-replace=example.invalid/lib={to}")]);
        s.commit("Use Go");
    };
    builders(&s, |_| write("main.go", "package main\n\nfunc main() {}\n"));
    let units = [card("U1", &["main.go"], json!([["go", "run", "."]]))];

    replace(s.path("lib").to_str().unwrap());
    jobs(&s, &units).run().exits(1).says("`go.mod` names").says("relative");
    assert_eq!(s.model.total_calls(), 0);

    replace("./lib");
    s.command(&["resume"]).env("PATH", &TOOLCHAINS).run().exits(0);
    assert_eq!(s.git(&["status", "--porcelain"]), " M main.go\n");
}

/// The packages `app` and `lib`, installed, and the archives of two more in `archives/`.
fn npm_workspace() -> Sandbox {
    let s = Sandbox::new();
    s.write("package.json", json!({"name": "top", "workspaces": ["packages/*"]}).to_string());
    s.write("packages/app/package.json", package("app", json!({"lib": "1.0.0"})));
    s.write("packages/lib/package.json", package("lib", json!({})));
    s.write("packages/lib/index.js", "#!/usr/bin/env node\nthrow 'not yet';\n");
    s.write(".gitignore", "node_modules/\n");
    s.write(s.home.join(".npmrc"), "offline=true\nupdate-notifier=false\n");
    std::fs::create_dir(s.path("archives")).unwrap();
    for name in ["left", "right"] {
        s.write("../package/package.json", json!({"name": name, "version": "1.0.0"}).to_string());
        s.write("../package/index.js", "");
        tool(&s, "tar", &["-czf", &format!("archives/{name}.tgz"), "-C", "..", "package"]);
    }
    tool(&s, "npm", &["install"]);
    s.commit("Use npm");
    s
}

fn package(name: &str, dependencies: Value) -> String {
    json!({"name": name, "version": "1.0.0", "bin": "index.js", "dependencies": dependencies})
        .to_string()
}

fn needing(name: &str, archive: &str) -> Reply {
    let needs = json!({archive: format!("file:../../archives/{archive}.tgz")});
    write(&format!("packages/{name}/package.json"), &package(name, needs))
}

#[test]
fn an_npm_workspace_leads_to_the_worktree_even_after_the_builder_links_node_modules() {
    let s = npm_workspace();
    let (before, theirs) = (contents(&s, "node_modules"), s.path("node_modules"));
    let meddle = format!("touch node_modules/x; rm -r node_modules; ln -s {}", theirs.display());
    builders(&s, move |_| {
        write("packages/lib/index.js", "#!/usr/bin/env node\n").and(bash(&meddle))
    });
    let verify = json!([["node", "-e", "require('lib')"], ["lib"]]);

    let path = format!("{}/.bin:{}", theirs.display(), *TOOLCHAINS);
    jobs(&s, &[card("U1", &["packages/lib/index.js"], verify)]).env("PATH", &path).run().exits(0);

    assert_eq!(contents(&s, "node_modules"), before);
    assert_eq!(s.git(&["status", "--porcelain"]), " M packages/lib/index.js\n");
}

#[test]
fn two_units_each_add_a_dependency_and_the_lock_file_has_both() {
    for config in ["{}", "worktree_setup: [npm, ci]"] {
        let s = npm_workspace();
        s.configure(config);
        let before = contents(&s, "node_modules");
        let both_began = Latch::default();
        let latch = both_began.clone();
        builders(&s, move |prompt| match prompt.contains("packages/app/package.json") {
            true => needing("app", "left").after(&latch),
            false => needing("lib", "right").after(&latch),
        });
        let units = [("U1", "app", "left"), ("U2", "lib", "right")].map(|(id, name, archive)| {
            let verify = json!([["node", "-e", format!("require('{archive}')")]]);
            card(id, &[&format!("packages/{name}/package.json")], verify)
        });

        let mut run = s.build(&units, &["--jobs", "2", "--commit"]).spawn();
        run.until("both builders are at work", || s.model.calls("builder") == 2);
        both_began.open();
        run.wait().exits(0).says("install them in your checkout");

        assert_eq!(contents(&s, "node_modules"), before);
        assert_eq!(s.git(&["status", "--porcelain"]), "");
        assert_eq!(s.git(&["worktree", "list"]).lines().count(), 1);
        tool(&s, "npm", &["ci"]);
        tool(&s, "node", &["-e", "require('left'); require('right')"]);
    }
}

#[test]
fn a_dependency_that_cannot_be_installed_goes_back_to_the_builder() {
    let s = npm_workspace();
    let done = || say("Done.");
    s.model.queue("builder", [needing("lib", "absent"), done(), needing("lib", "left"), done()]);

    jobs(&s, &[card("U1", &["packages/lib/package.json"], json!([["true"]]))]).run().exits(0);

    assert_has(&s.section("Log"), "installing failed");
    assert_has(&s.model.last("builder").prompt(), "absent.tgz");
    assert_has(&s.read("package-lock.json"), "left.tgz");
}

/// A project with the package `calc` in `folder`, installed as editable into the environment `venv`.
fn python_project(folder: &str, venv: &str) -> Sandbox {
    let s = Sandbox::new();
    let tables = format!(
        "[project]\nname = 'calc'\nversion = '1'\nscripts.calc = 'calc:main'\n\
         [tool.setuptools]\npackages = ['calc']\npackage-dir.calc = '{folder}'\n"
    );
    s.write("pyproject.toml", tables);
    s.write(format!("{folder}/__init__.py"), "def main():\n    return 1\n");
    s.write("tests/test_calc.py", "import calc\n\ndef test_main():\n    assert calc.main\n");
    s.write(".gitignore", ".venv\n*.egg-info\n__pycache__\n");
    tool(&s, "python3", &["-m", "venv", "--without-pip", venv]);
    // This lends it pip, setuptools and pytest.
    let packages = |python: &str| {
        let ask = "import sysconfig; print(sysconfig.get_path('purelib'))";
        tool(&s, python, &["-c", ask]).stdout
    };
    let python = s.path(venv).join("bin/python").display().to_string();
    s.write(format!("{}/tools.pth", packages(&python).trim()), packages("python3"));
    tool(&s, &python, &["-m", "pip", "install", "--no-index", "--no-build-isolation", "-e", "."]);
    s.commit("Use Python");
    s
}

fn mend_calc(s: &Sandbox, folder: &str) -> String {
    let file = format!("{folder}/__init__.py");
    let reply = write(&file, "def main():\n    return 0\n");
    let meddle = bash("python3 -c 'import sys; open(sys.prefix + \"/x\", \"w\")'");
    builders(s, move |_| reply.clone().and(meddle.clone()));
    file
}

#[test]
fn an_editable_install_leads_to_the_worktree_wherever_its_environment_is() {
    // Setuptools writes a path file for the first layout, and an import hook for the second.
    for (folder, venv) in [("src/calc", ".venv"), ("code", "../venv")] {
        let s = python_project(folder, venv);
        s.configure("test_command: [python3, -m, pytest]");
        let (before, file) = (contents(&s, venv), mend_calc(&s, folder));
        let isolated = ["python3", "-I", "-c", "import calc; exit(calc.main())"];

        let bin = s.path(venv).join("bin").canonicalize().unwrap();
        let run = jobs(&s, &[card("U1", &[&file], json!([["calc"], isolated]))]);
        run.env("PATH", &format!("{}:{}", bin.display(), *TOOLCHAINS)).run().exits(0);

        let changed = contents(&s, venv).into_iter().find(|file| !before.contains(file));
        assert_eq!(changed.map(|(path, _)| path), None);
        assert_eq!(s.git(&["status", "--porcelain"]), format!(" M {file}\n"));
    }
}

#[test]
fn an_interpreter_that_is_not_copied_imports_from_the_worktree_or_is_refused() {
    let s = python_project("code", "../venv");
    s.configure("test_command: [test, -e, README.md]");
    builders(&s, |_| write("code/__init__.py", "def main():\n    return 0\n"));
    let units = [card("U1", &["code/__init__.py"], json!([[s.outside("venv/bin/calc")]]))];
    let packages = std::fs::read_dir(s.path("../venv/lib")).unwrap().next().unwrap().unwrap();
    let finder = packages.path().join("site-packages/own.pth");
    let hook = "import sys, importlib.util as u; sys.meta_path.insert(0, type('F', (), {'find_spec': \
        lambda n, *_, u=u: u.spec_from_file_location(n, FILE) if n == 'code' else None}))";
    s.write(&finder, hook.replace("FILE", &format!("{:?}", s.path("code/__init__.py"))));

    jobs(&s, &units).run().exits(1).says("would import `code` from your checkout");
    assert_eq!(s.model.total_calls(), 0);

    s.remove(&finder);
    s.banyan(&["resume"]).exits(0);
}

#[test]
fn a_read_only_agent_can_run_pytest_and_cargo_and_changes_nothing() {
    let s = cargo_project();
    let test = "import multiprocessing, os\n\ndef test_it(tmp_path):\n    \
        multiprocessing.Lock(), os.openpty(), (tmp_path / 'x').touch()\n";
    s.write("test_it.py", test);
    s.configure("read_only_commands: [pytest, cargo test]");
    s.commit("Add a test");
    let tests = bash("pytest -W error").and(bash("cargo test"));
    s.model.queue("planner", [tests, submit_plan(&[unit("U1", "mul")])]);

    s.command(&["run", OBJECTIVE]).env("PATH", &TOOLCHAINS).run().exits(3);

    let results = s.model.last("planner").tool_results().concat();
    assert_has(&results, "1 passed in");
    assert_has(&results, "test result: ok");
    let confined = s.section("Facts / Context").contains("Landlock");
    assert_eq!(s.exists(".pytest_cache"), !confined);
}

#[test]
fn a_new_requirement_is_installed_in_the_worktrees_environment_alone() {
    let s = python_project("src/calc", ".venv");
    s.write("../extra/pyproject.toml", "[project]\nname = 'extra'\nversion = '1'\n");
    s.write("../extra/extra.py", "");
    tool(&s, "pip", &["wheel", "--no-index", "--no-build-isolation", "-w", "..", "../extra"]);
    let (before, wheel) = (contents(&s, ".venv"), s.outside("extra-1-py3-none-any.whl"));
    builders(&s, move |_| {
        write("requirements.txt", &format!("--no-index\n{wheel}\n"))
            .and(write("docs/requirements.txt", "--no-index\nabsent\n"))
    });
    s.configure("test_command: [.venv/bin/python, -m, pytest]");
    let verify = json!([[".venv/bin/python", "-c", "import extra"]]);

    jobs(&s, &[card("U1", &["requirements.txt", "docs/**"], verify)]).run().exits(0);

    assert_eq!(contents(&s, ".venv"), before);
}

/// In a sandbox, the builder runs `install`, and then edits a `file` that this brought.
#[track_caller]
fn assert_patches_no_cache(s: &Sandbox, install: &str, file: &str, cache: &str) {
    let work = bash(&format!("{install} && echo Patched >> {file} && cp {file} patched.txt"));
    builders(s, move |_| work.clone());
    let verify = json!([["grep", "Patched", "patched.txt"]]);
    let card = card("U1", &["patched.txt", "package.json"], verify);

    s.build(&[card], &["--isolate"]).env("PATH", &TOOLCHAINS).run().exits(0);

    let holds =
        |word| s.program("grep", &["-rq", word, &s.home.join(cache).display().to_string()]).run();
    holds("Pristine").exits(0);
    holds("Patched").exits(1);
}

/// With the archives `left.tgz` and `right.tgz`, of which `manager` has installed the first.
fn node_project(manager: &str) -> Sandbox {
    let s = Sandbox::new();
    s.write(".gitignore", "node_modules/\n.yarn/\n.pnp.*\n");
    s.write(s.home.join(".yarnrc.yml"), "enableNetwork: false\nenableTelemetry: false\n");
    s.write(s.home.join(".npmrc"), "offline=true\nupdate-notifier=false\n");
    for name in ["left", "right"] {
        s.write("../package/package.json", json!({"name": name, "version": "1.0.0"}).to_string());
        s.write("../package/index.js", "// Pristine\n");
        tool(&s, "tar", &["-czf", &format!("{name}.tgz"), "-C", "..", "package"]);
    }
    s.write("package.json", json!({"name": "top", "private": true}).to_string());
    tool(&s, manager, &["add", "left@./left.tgz"]);
    s.commit("Add a dependency");
    s
}

#[test]
fn yarns_plug_and_play_works_in_a_worktree_and_a_builder_can_add_to_it() {
    let s = node_project("yarn");
    builders(&s, |_| bash("yarn add right@./right.tgz"));
    s.configure("test_command: [yarn, node, -e, \"require('left')\"]");
    let card = card("U1", &["package.json"], json!([["yarn", "node", "-e", "require('right')"]]));

    s.build(&[card], &["--isolate"]).env("PATH", &TOOLCHAINS).run().exits(0);
}

#[test]
fn a_dependency_that_the_checkout_has_not_installed_yet_excuses_no_test() {
    let s = node_project("npm");
    s.write("node_modules/linked/index.js", "");
    // A manifest that is written within a second of an install is taken for a part of it.
    std::thread::sleep(std::time::Duration::from_secs(1));
    tool(&s, "npm", &["pkg", "set", "dependencies.right=file:right.tgz"]);
    s.write("value.cjs", "module.exports = 1;\n");
    let test = "require('right'); require('linked'); require('node:test')('value', () => require('assert').equal(require('./value.cjs'), 1));";
    s.write("value.test.cjs", test);
    s.commit("As if pulled");
    s.write("value.cjs", "module.exports = 2;\n");

    let prove = s.command(&["prove", "--verify", "node --test"]).env("PATH", &TOOLCHAINS);

    prove.run().exits(1).says("newly fails `value`");
    assert!(!s.path("node_modules/right").exists());
}

#[test]
fn pnpm_installs_from_the_persons_store_and_shares_no_file_with_it() {
    let s = node_project("pnpm");
    let store = ".local/share/pnpm/store";
    assert_patches_no_cache(&s, "pnpm add ./right.tgz", "node_modules/right/index.js", store);
}

#[test]
fn uv_shares_no_file_with_its_cache() {
    let s = python_project("src/calc", ".venv");
    s.write("../extra/pyproject.toml", "[project]\nname = 'extra'\nversion = '1'\n");
    s.write("../extra/extra.py", "# Pristine\n");
    tool(&s, "pip", &["wheel", "--no-index", "--no-build-isolation", "-w", "..", "../extra"]);
    s.configure("test_command: [.venv/bin/python, -m, pytest]");
    let install = format!("uv pip install --offline {}", s.outside("extra-1-py3-none-any.whl"));
    assert_patches_no_cache(&s, &install, ".venv/lib/*/site-packages/extra.py", ".cache/uv");
}

#[test]
fn poetry_gets_an_environment_that_goes_with_the_worktree() {
    let s = Sandbox::new();
    s.write("../extra/pyproject.toml", "[project]\nname = 'extra'\nversion = '1'\n");
    s.write("../extra/extra.py", "VALUE = 1\n");
    tool(&s, "pip", &["wheel", "--no-index", "--no-build-isolation", "-w", ".", "../extra"]);
    let needs = "python = '^3.10'\nextra = { path = 'extra-1-py3-none-any.whl' }\n";
    s.write(
        "pyproject.toml",
        format!("[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\n{needs}"),
    );
    s.write("check.py", "import extra\n");
    tool(&s, "poetry", &["install"]);
    s.commit("Use Poetry");
    s.write("notes.txt", "");

    let prove = s.command(&["prove", "--verify", "poetry run python check.py"]);
    prove.env("PATH", &TOOLCHAINS).run().exits(0);

    let environments = s.home.join(".cache/pypoetry/virtualenvs").read_dir().unwrap();
    assert_eq!(environments.count(), 1);
}

#[test]
fn poetrys_install_in_a_worktree_takes_nothing_from_the_checkouts_environment() {
    let s = Sandbox::new();
    let project = "[tool.poetry]\nname = 'calc'\nversion = '1'\npackages = [{ include = 'calc', from = 'lib' }]\n";
    s.write("pyproject.toml", project);
    s.write("poetry.toml", "[virtualenvs]\nin-project = true\n");
    s.write("lib/calc/__init__.py", "");
    s.configure("worktree_setup: poetry install");
    tool(&s, "poetry", &["install"]);
    s.commit("Use Poetry");
    s.write("lib/calc/__init__.py", "NEW = 1\n");
    let before = contents(&s, ".venv");

    let prove = s.command(&["prove", "--verify", "poetry run python -c 'from calc import NEW'"]);
    prove.env("PATH", &TOOLCHAINS).run().exits(0).says("a test fails without this change");

    assert!(contents(&s, ".venv") == before);
}

#[test]
fn a_requirement_that_is_dropped_is_gone_unless_another_needs_it() {
    let s = python_project("src/calc", ".venv");
    for (name, needs) in [("extra_one", ""), ("outer", "'extra-one'")] {
        let project =
            format!("[project]\nname = '{name}'\nversion = '1'\ndependencies = [{needs}]\n");
        s.write(format!("../{name}/pyproject.toml"), project);
        s.write(format!("../{name}/{name}.py"), "");
        let pip =
            ["-m", "pip", "install", "--no-index", "--no-build-isolation", &format!("../{name}")];
        tool(&s, &s.path(".venv/bin/python").display().to_string(), &pip);
    }
    s.write("requirements.txt", "--no-index\nExtra-One>=1  # for the tests\nouter\n");
    s.write("tests/test_extra.py", "def test_extra():\n    import extra_one\n");
    s.commit("Need more");
    let before = contents(&s, ".venv");
    let prove = |requirements: &str| {
        s.write("requirements.txt", format!("\u{feff}{requirements}--no-index\r\n"));
        let path = format!("{}:{}", s.path(".venv/bin").display(), *TOOLCHAINS);
        s.command(&["prove", "--verify", "python -m pytest"]).env("PATH", &path).run()
    };

    prove("outer\r\n").exits(0);
    prove("").exits(1).says("No module named 'extra_one'");

    assert_eq!(contents(&s, ".venv"), before);
}

#[test]
fn a_new_crate_is_in_the_lock_file_before_the_check() {
    let s = cargo_project();
    tool(&s, "cargo", &["new", "--lib", "--vcs", "none", "extra"]);
    let manifest = s.read("Cargo.toml") + "[dependencies]\nextra.path = \"extra\"\n";
    builders(&s, move |_| write("Cargo.toml", &manifest));

    let verify = json!([["cargo", "check", "--locked"]]);
    jobs(&s, &[card("U1", &["Cargo.toml"], verify)]).run().exits(0);

    assert_has(&s.read("Cargo.lock"), "extra");
}

//! The sample project, a calculator tested by `node --test`, and the plans and edits that grow it.
//!
//! Each function (`add`, `sub`, `mul`, `pow`) lives in `src/NAME.mjs` and is tested by
//! `test/NAME.test.mjs`. The project starts with `add`.

use serde_json::{Value, json};

use super::{Reply, call, write};

pub const OBJECTIVE: &str = "Add mul to the calculator";

/// The operator, and its result for 2 and 3.
fn meaning(name: &str) -> (&'static str, i32) {
    match name {
        "add" => ("+", 5),
        "sub" => ("-", -1),
        "mul" => ("*", 6),
        "pow" => ("**", 8),
        _ => panic!("the calculator has no {name}"),
    }
}

pub fn source_path(name: &str) -> String {
    format!("src/{name}.mjs")
}

pub fn test_path(name: &str) -> String {
    format!("test/{name}.test.mjs")
}

pub fn source(name: &str) -> String {
    format!("export const {name} = (a, b) => a {} b;\n", meaning(name).0)
}

/// Source that fails its test, by returning 4242.
pub fn wrong_source(name: &str) -> String {
    format!("export const {name} = () => 4242;\n")
}

pub fn test_source(name: &str) -> String {
    let expected = meaning(name).1;
    format!(
        "import assert from 'node:assert/strict';\n\
         import test from 'node:test';\n\
         import {{ {name} }} from '../src/{name}.mjs';\n\n\
         test('{name}', () => assert.equal({name}(2, 3), {expected}));\n"
    )
}

/// A unit that adds one function and its test. Change fields with `with`.
pub fn unit(id: &str, name: &str) -> Value {
    json!({
        "id": id,
        "title": format!("Add {name}"),
        "files": [source_path(name), test_path(name)],
        "acceptance": [format!("{name}(2, 3) is {}", meaning(name).1)],
        "verify": [["node", "--test", test_path(name)]],
        "tdd": "trivial",
    })
}

/// The object with these fields set.
pub fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

pub fn plan(units: &[Value]) -> Value {
    json!({"decision": "build", "summary": "Grow the calculator", "units": units})
}

pub fn submit_plan(units: &[Value]) -> Reply {
    call("submit_plan", plan(units))
}

/// One turn that writes the function and its test.
pub fn implement(name: &str) -> Reply {
    write(&source_path(name), &source(name)).and(write(&test_path(name), &test_source(name)))
}

/// One turn that writes the test and a function that fails it.
pub fn botch(name: &str) -> Reply {
    write(&source_path(name), &wrong_source(name)).and(write(&test_path(name), &test_source(name)))
}

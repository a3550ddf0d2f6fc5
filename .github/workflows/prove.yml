name: Prove

on:
  pull_request:

permissions:
  contents: read

jobs:
  prove:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - id: banyan
        uses: ./
        with:
          verify: cargo test --lib
          fail-on: fail

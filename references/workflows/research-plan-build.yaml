version: 1
name: research-plan-build
description: Research the code with checked citations, then plan and build.
steps:
  - id: research
    kind: research
    profile: researcher
    instructions: Find out what a planner must know about this code to meet the objective.
    template: research
    output: briefs/research.md
    approve: true
  - id: plan
    kind: plan
    profile: planner
    inputs: [research]
    output: briefs/plan.json
    approve: true
  - id: build
    kind: units
    profile: builder
    inputs: [plan]

version: 1
name: gated
description: From an idea to a contract, a plan and a build, ending with the thing shown working.
steps:
  - id: idea
    kind: document
    profile: planner
    instructions: Say what the problem is, who has it, and why it is worth solving.
    template: idea
    output: briefs/idea.md
  - id: research
    kind: research
    profile: researcher
    instructions: Find out what exists already, and what constrains the idea.
    template: research
    inputs: [idea]
    output: briefs/research.md
  - id: scope
    kind: document
    profile: planner
    instructions: Draw the line between what this work does and what it leaves out.
    template: scope
    inputs: [idea, research]
    output: briefs/scope.md
    approve: true
  - id: requirements
    kind: document
    profile: planner
    instructions: State what must be observably true when the work is done.
    template: requirements
    inputs: [scope]
    output: briefs/requirements.md
  - id: decision
    kind: document
    profile: planner
    instructions: Record the main technical decision, and the options that lost.
    template: decision
    inputs: [research, requirements]
    output: briefs/decision.md
  - id: contract
    kind: contract
    profile: planner
    instructions: Fix the interface, and name the one command that shows the thing working.
    template: contract
    inputs: [requirements, decision]
    output: briefs/contract.md
    approve: true
  - id: plan
    kind: plan
    profile: planner
    inputs: [research, requirements, decision, contract]
    output: briefs/plan.json
    approve: true
  - id: build
    kind: units
    profile: builder
    inputs: [plan, contract]
  - id: demonstrate
    kind: demonstration
    inputs: [contract]

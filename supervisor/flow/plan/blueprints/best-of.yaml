description: Race three candidates and keep the smallest change that passes --verify
objective: "{{task}}"
prove: true
concurrency: 3
tasks:
  solve:
    candidates: 3
    select: smallest-diff
    flow_verify: true
    prompt: |
      Meet the whole objective with the simplest change that is correct. Read the code that it touches first, and
      match its style. Add tests for what you change, leave no stub, and never weaken a test to make it pass.

      Run the project's build and tests. In `summary` say what you changed and what they showed. If the objective
      is not met, set `passed` to false and say why in `error`.

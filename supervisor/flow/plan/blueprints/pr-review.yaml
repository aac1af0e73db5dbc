description: Review the current tree's change since --against REF from three sides, then make one report
vars: {task: ""}
against: "{{against}}"
objective: "Review the change made since {{against}}. {{task}}"
concurrency: 3
tasks:
  correctness:
    sandbox: true
    retries: 1
    prompt: |
      Review the patch below for correctness. It is already applied in your working directory, so read the code
      around it and its callers; if it is cut short, read the changed files themselves.

      Look for wrong results, unhandled failures, edge cases, races, leaks, and callers or stored data that it
      breaks. Report only what this change brings in, and only if you can say what input or sequence shows it.

      Put each problem in `findings` as {"severity": "high|medium|low", "file", "line", "problem", "fix"}. An empty
      list is a good answer. `passed` is true once you have done the review, whatever you found.
  security:
    sandbox: true
    retries: 1
    prompt: |
      Review the patch below for security. It is already applied in your working directory.

      Follow each input that someone else controls to where it is used. Check permissions, secrets, missing bounds
      and new dependencies. Report only what this change adds or makes reachable, and say who could exploit it.

      Put each problem in `findings` as {"severity": "high|medium|low", "file", "line", "problem", "fix"}. An empty
      list is a good answer. `passed` is true once you have done the review, whatever you found.
  tests:
    sandbox: true
    retries: 1
    prompt: |
      Review the tests and the upkeep of the patch below. It is already applied in your working directory.

      Look for new behaviour with no test, tests that would pass without the change or depend on timing,
      assertions that were loosened, code that repeats what the project has, and documentation that is now untrue.
      Leave formatting and matters of taste alone.

      Put each problem in `findings` as {"severity": "high|medium|low", "file", "line", "problem", "fix"}. An empty
      list is a good answer. `passed` is true once you have done the review, whatever you found.
  report:
    needs: [correctness, security, tests]
    fan_in: collect-all
    sandbox: true
    retries: 1
    prompt: |
      Make one review of the reviews below. Their findings are claims: check each against the code, drop those
      that do not hold or that this change did not bring in, and merge those with one cause.

      Put what holds in `findings` as {"severity": "high|medium|low", "file", "line", "problem", "fix"}, the worst
      first. In `summary` say what the change does and whether it is fit to merge, and name any review that failed.
      `passed` is true once the report is made, whatever it says of the change.

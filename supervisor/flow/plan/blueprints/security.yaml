description: Audit the code from three sides without changing it, then confirm and rank the findings
vars: {task: the whole repository}
objective: "Audit the security of this code. Scope: {{task}}"
concurrency: 3
tasks:
  inputs:
    sandbox: true
    retries: 1
    prompt: |
      Audit how input is handled. List where data that someone else controls comes in, and follow each to where
      it is used: shell commands, queries, paths, templates, deserialisers, requests to other hosts, and anything
      whose size or time has no bound.

      Put each problem in `findings` as {"severity": "high|medium|low", "file", "line", "problem", "fix"}, with the
      path from the input to the harm. Say in `summary` what you covered and what you did not. `passed` is true
      once you have done the audit, whatever you found.
  access:
    sandbox: true
    retries: 1
    prompt: |
      Audit who can do what. Look at how identity is established, whether every entry point checks permission on
      the very object that it touches, how sessions and tokens are made and ended, how cryptography is used, and
      what happens between a check and the act that it guards.

      Put each problem in `findings` as {"severity": "high|medium|low", "file", "line", "problem", "fix"}, with who
      could exploit it. Say in `summary` what you covered and what you did not. `passed` is true once you have
      done the audit, whatever you found.
  secrets:
    sandbox: true
    retries: 1
    prompt: |
      Audit secrets, configuration and the supply chain. Look for credentials in the tree, secrets and personal
      data in logs and errors, unsafe defaults and file modes, disabled certificate checks, and builds or CI jobs
      that run code that is unpinned or comes from outsiders. Never copy a secret's value into your answer.

      Put each problem in `findings` as {"severity": "high|medium|low", "file", "line", "problem", "fix"}. Say in
      `summary` what you covered and what you did not. `passed` is true once you have done the audit, whatever
      you found.
  report:
    needs: [inputs, access, secrets]
    fan_in: collect-all
    sandbox: true
    retries: 1
    prompt: |
      Make one report of the audits below. Their findings are claims: open the code for each, and keep it only if
      the harm can really be reached. Merge those with one cause.

      Put what holds in `findings` as {"severity": "high|medium|low", "file", "line", "problem", "fix"}, the worst
      first, and what you could not settle in `open_questions`. In `summary` say what to mend first and what was
      not covered, naming any audit that failed. `passed` is true once the report is made.
